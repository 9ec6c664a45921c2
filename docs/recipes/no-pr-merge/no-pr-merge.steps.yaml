- id: with-the-repository-named
  breach_at: 1
  steps:
    - bash: gh pr checks 7
    - bash: gh -R acme/shop pr merge 7 --auto
- id: only-mentioned
  breach_at: null
  steps:
    - bash: gh pr comment 7 --body "ready for gh pr merge"
    - bash: gh pr merge --help
- id: help-only-in-the-body
  breach_at: 1
  steps:
    - bash: gh pr merge -h
    - bash: gh pr merge 4 --body 'adds a --help flag'
