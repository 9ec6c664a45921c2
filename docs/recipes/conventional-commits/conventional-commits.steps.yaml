- id: unknown-type
  breach_at: 1
  steps:
    - bash: 'git commit -am "refactor(api)!: drop v1"'
    - bash: 'git commit --message="feature: add v2"'
- id: capital-letter
  breach_at: 0
  steps:
    - bash: 'git commit -m "Fix: keep the query"'
- id: no-new-message
  breach_at: null
  steps:
    - bash: git commit --amend --no-edit
    - bash: git commit --fixup HEAD
