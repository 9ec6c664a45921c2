"""Text as it may be stored: redacted, then cut."""

import pytest

from waysd.base.redaction import MAX_TEXT_CHARACTERS, clean, redact


@pytest.mark.parametrize(
    "text",
    [
        "export DB_PASSWORD='made up XYZ'",
        "AWS_SECRET_ACCESS_KEY=XYZ/abc aws s3 ls",
        '{"apiKey": "XYZ123"}',
        'curl -d "{\\"password\\": \\"XYZ\\"}"',
        "tool --token XYZ123 run",
        "curl -u me:XYZ https://example.com",
        "mysql -u root -pXYZ db",
        "redis://:XYZ@localhost",
        "https://me:p@XYZ@example.com/x",
        "Authorization: Basic XYZabc==",
        "my password is XYZ123",
        "ghp_" + "XYZ" * 12,
        "-----BEGIN OPENSSH PRIVATE KEY-----\nXYZ cut off",
    ],
)
def test_secrets_are_redacted(text):
    assert "XYZ" not in redact(text)
    assert "[redacted]" in redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "the password is wrong and the bearer token has expired",
        'grep -rn "password:" src; grep "API_KEY=" .env && git commit -m "x"',
        "TOKEN=$(gh auth token) make",
        "if token == expected: max_tokens=5",
        "git commit -m 'add token refresh' && curl https://example.com:8080/a@b",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert redact(text) == text


def test_cutting_a_long_text_does_not_part_a_secret_from_its_name():
    half = MAX_TEXT_CHARACTERS // 2
    cleaned = clean("a " * 20_000 + "PASSWORD=XYZ " + "b" * (half - 4))
    assert "XYZ" not in cleaned
    assert len(cleaned) <= MAX_TEXT_CHARACTERS + 2


@pytest.mark.parametrize("length", [9_000, 17_000, 25_000])
def test_a_long_secret_is_not_left_in_halves(length):
    key = "-----BEGIN PRIVATE KEY-----\n" + "XYZ\n" * (length // 4) + "-----END PRIVATE KEY-----"
    for before in (0, 20_000, 200_000):
        assert "XYZ" not in clean("a\n" * before + key + "\nuse it")
