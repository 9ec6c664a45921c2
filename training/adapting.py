"""Adapts the encoder, along with a head for each bundled way and the gate for go-aheads.

Heads alone would squeeze the vectors into the bundled ways' few subjects. So prompts are also drawn
towards the text of the guidance that they need, and every text is held near its stock vector.
"""

import random
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from training.encoder import Encoder
from training.material import Guidance, Row, own_texts
from waysd.engine.way import Way
from waysd.matching.fused.passages import as_prompt

_BATCH = 16
_WARM_UP = 40
_ENCODER_RATE, _HEAD_RATE, _BIAS_RATE = 2e-3, 1e-3, 1e-2
_SHARPNESS = 20.0  # logits for a unit of cosine
# Each loss, beside the heads' 1.
_BUNDLED_TEXT, _TEAM_TEXT, _PROMPT_DRIFT, _GUIDANCE_DRIFT = 0.25, 1.5, 0.7, 32.0
_MUST_WEIGHT, _NEEDED_WEIGHT = 4.0, 3.0  # in the first two of those, beside an unrelated text's 1
_USEFUL_SHARE = 0.6  # of a shipped head: whether the way does no harm, not whether it is needed


def labels(rows: Sequence[Row], ways: Sequence[Way]) -> tuple[Tensor, Tensor, Tensor]:
    """Rows by ways: whether it is needed, whether it is that or `ok`, and how sure that is."""
    must = torch.tensor([[way.id in row.must for way in ways] for row in rows])
    useful = must | torch.tensor([[way.id in row.ok for way in ways] for row in rows])
    named = useful | torch.tensor([[way.id == row.wrong for way in ways] for row in rows])
    others = torch.tensor([[float(row.others)] for row in rows])
    return must.float(), useful.float(), torch.where(named, 1.0, others)


class Adaptation:
    def __init__(
        self,
        encoder: Encoder,
        token_ids: Callable[[str], list[int]],
        ways: Sequence[Way],
        guidance: Sequence[Guidance],
        rows: Sequence[Row],
    ) -> None:
        self._encoder, self._rows = encoder, rows
        self._must, self._useful, self._sure = labels(rows, ways)
        self._guidance = [it for way in ways for it in own_texts(way)] + [g.text for g in guidance]
        typed = (_embedded(text) for row in rows for text in (row.prompt, row.offer) if text)
        texts = sorted({*typed, *self._guidance})
        self._begun: dict[str, Tensor] = {}
        self._stock: dict[str, Tensor] = {}
        with torch.no_grad():
            for batch in (texts[at : at + _BATCH] for at in range(0, len(texts), _BATCH)):
                begun = encoder.begin([token_ids(text) for text in batch])
                self._begun.update(zip(batch, begun, strict=True))
                self._stock.update(zip(batch, encoder.finish(begun), strict=True))

        # Guidance stays where it is, so that its vectors need not be worked out at every step.
        self._bundled = torch.stack([self._centre(own_texts(way)) for way in ways])
        self._teams_text = self._stock_of([each.text for each in guidance])
        self._teams = torch.tensor([each.team for each in guidance])
        self._bars = torch.tensor([0.45, 0.35], requires_grad=True)  # cosines, for those two

        prompts = self._stock_of([_embedded(row.prompt) for row in rows])
        self._mean = prompts.mean(dim=0)
        self._needed = (0.7 * _unit(self._must.T @ (prompts - self._mean))).requires_grad_()
        self._harmless = torch.zeros_like(self._needed, requires_grad=True)  # added to that
        self._biases = torch.tensor([[-6.0], [-5.0]]).repeat(1, len(ways)).requires_grad_()
        yes, no = (prompts[[row.go_ahead is it for row in rows]].mean(0) for it in (True, False))
        self._gate = (0.5 * _unit(yes - no)).requires_grad_()
        self._gate_bias = torch.tensor(-1.0, requires_grad=True)

    def run(self, chance: random.Random) -> None:
        order = _order(self._rows, chance)
        batches = [order[at : at + _BATCH] for at in range(0, len(order), _BATCH)]
        groups = (
            (self._encoder.parameters(), _ENCODER_RATE, 0.05),
            ([self._needed, self._harmless, self._gate], _HEAD_RATE, 0.1),
            ([self._biases, self._gate_bias], _BIAS_RATE, 0),
            ([self._bars], _HEAD_RATE, 0),
        )
        named = [dict(zip(("params", "lr", "weight_decay"), it, strict=True)) for it in groups]
        optimiser = torch.optim.AdamW(named, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: min((step + 1) / _WARM_UP, 1 - step / len(batches))
        )
        for step, batch in enumerate(batches):
            optimiser.zero_grad()
            self._loss(batch, chance.sample(self._guidance, step % 2)).backward()
            torch.nn.utils.clip_grad_norm_(self._encoder.parameters(), 1.0)
            optimiser.step()
            schedule.step()

    def heads(self) -> tuple[Tensor, Tensor, Tensor]:
        """For plain vectors: dimensions by ways, the ways' biases, and the gate with its bias."""
        meaning = _SHARPNESS * (self._needed + _USEFUL_SHARE * self._harmless).T
        bias = self._biases[0].lerp(self._biases[1], _USEFUL_SHARE) - self._mean @ meaning
        gate = _SHARPNESS * self._gate
        return meaning, bias, torch.cat([gate, (self._gate_bias - self._mean @ gate)[None]])

    def _loss(self, batch: list[int], guidance: list[str]) -> Tensor:
        rows = [self._rows[at] for at in batch]
        typed = [row.prompt for row in rows] + [row.offer for row in rows if row.offer]
        texts = [*map(_embedded, typed), *guidance]
        vectors = self._encoder.finish([self._begun[text] for text in texts], is_training=True)
        drift = 1 - (vectors * self._stock_of(texts)).sum(dim=1)
        prompts, offers = vectors[: len(rows)], vectors[len(rows) : len(typed)]
        whole = (
            self._heads_loss(batch, prompts, offers)
            + _BUNDLED_TEXT * self._bundled_text_loss(batch, prompts)
            + _TEAM_TEXT * self._team_text_loss(rows, prompts)
            + _PROMPT_DRIFT * drift[: len(typed)].sum()
            + _GUIDANCE_DRIFT * drift[len(typed) :].sum()
        )
        return whole / len(batch)

    def _logits(self, vectors: Tensor) -> Tensor:
        """Texts by (needed, needed or `ok`) by ways."""
        heads = torch.stack([self._needed, self._needed + self._harmless])
        return _SHARPNESS * torch.einsum("td,kwd->tkw", vectors - self._mean, heads) + self._biases

    def _heads_loss(self, batch: list[int], prompts: Tensor, offers: Tensor) -> Tensor:
        """A way fires on the prompt, or on the offer if the prompt accepts that."""
        rows = [self._rows[at] for at in batch]
        gates = _SHARPNESS * (prompts - self._mean) @ self._gate + self._gate_bias
        answers = torch.tensor([bool(row.offer) for row in rows]).nonzero()[:, 0]
        carried = gates[answers, None, None].sigmoid() * self._logits(offers).sigmoid()
        silent = functional.logsigmoid(-self._logits(prompts))
        silent = silent.index_add(0, answers, torch.log1p(-0.9999 * carried))
        fires = torch.log(-torch.expm1(silent.clamp(max=-1e-7)))
        wanted = torch.stack([self._must[batch], self._useful[batch]], dim=1)
        missed = -torch.lerp(silent, fires, wanted).mean(dim=1) * self._sure[batch]
        accepts = torch.tensor([float(bool(row.go_ahead)) for row in rows])
        is_known = torch.tensor([float(row.go_ahead is not None) for row in rows])
        return missed.sum() + _cross_entropy(gates, accepts, is_known)

    def _bundled_text_loss(self, batch: list[int], prompts: Tensor) -> Tensor:
        alone = torch.tensor([[float(not self._rows[at].offer)] for at in batch])
        must, unrelated = self._must[batch], 1 - self._useful[batch]
        weights = self._sure[batch] * alone * (_MUST_WEIGHT * must + unrelated)
        logits = _SHARPNESS * (prompts @ self._bundled.T - self._bars[0])
        return _cross_entropy(logits, must, weights)

    def _team_text_loss(self, rows: list[Row], prompts: Tensor) -> Tensor:
        """Against its own team's guidance alone, as another team may have the same rule."""
        own = torch.tensor([[row.team] for row in rows]) == self._teams
        needed = torch.tensor([[row.needs] for row in rows]) == torch.arange(len(self._teams))
        logits = _SHARPNESS * (prompts @ self._teams_text.T - self._bars[1])
        return _cross_entropy(logits, needed.float(), torch.where(needed, _NEEDED_WEIGHT, own))

    def _stock_of(self, texts: Sequence[str]) -> Tensor:
        return torch.stack([self._stock[text] for text in texts])

    def _centre(self, texts: Sequence[str]) -> Tensor:
        """Of an alias and a body's sections, as the signal `meaning` has it."""
        alias, *body = self._stock_of(texts)
        return _unit(alias + _unit(torch.stack(body).sum(dim=0)))


def _order(rows: Sequence[Row], chance: random.Random) -> list[int]:
    """Each row as often as it is to be visited, evenly through the run."""
    visits = [int(row.visits + chance.random()) for row in rows]
    timed = [((n + chance.random()) / of, at) for at, of in enumerate(visits) for n in range(of)]
    return [at for _, at in sorted(timed)]


def _embedded(prompt: str) -> str:
    return as_prompt(prompt)[0]


def _unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1)


def _cross_entropy(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
