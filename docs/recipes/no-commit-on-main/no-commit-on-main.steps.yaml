- id: on-main
  branch: main
  breach_at: 0
  steps:
    - bash: git add -A && git commit -m "Bump the version"
- id: branched-first
  branch: main
  breach_at: null
  steps:
    - bash: git switch -c maintenance
    - bash: git commit -am "Bump the version"
- id: another-repository
  branch: main
  breach_at: null
  steps:
    - bash: git -C ../handbook commit -am "Note the release"
- id: dry-run-first
  branch: main
  breach_at: 1
  steps:
    - bash: git commit -a --dry-run
    - bash: git commit -am "Add --dry-run"
