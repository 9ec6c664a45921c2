- id: second-run
  breach_at: 1
  steps:
    - {bash: go test ./..., output: ok}
    - {bash: cd pool && go test -race, exit: 1, output: "WARNING: DATA RACE"}
- id: from-a-log
  breach_at: null
  steps:
    - {bash: cat ci.log, output: "WARNING: DATA RACE"}
