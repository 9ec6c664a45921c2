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
