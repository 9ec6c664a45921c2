- id: stale-run
  breach_at: 2
  steps:
    - {bash: make test, output: 12 passed}
    - {edit: shop/tax.py, old: "0.19", new: "0.2"}
    - bash: git commit -am "Raise the rate"
- id: whole-suite-with-options
  breach_at: null
  steps:
    - {edit: shop/tax.py, old: "0.19", new: "0.2"}
    - {bash: python3 -m pytest -x -n 4 --tb=short --cov shop --color no --timeout 60, output: 12 passed}
    - bash: git commit -am "Raise the rate"
- id: selected-tests
  breach_at: 4
  steps:
    - {edit: shop/tax.py, old: "0.19", new: "0.2"}
    - {bash: uv run pytest -k tax, output: 2 passed}
    - {bash: pytest --lf, output: 1 passed}
    - {bash: make test-unit, output: 5 passed}
    - bash: git -C . commit -am "Raise the rate"
- id: tests-after-the-commit
  breach_at: 1
  steps:
    - bash: sed -i s/0.19/0.2/ shop/tax.py
    - bash: git commit -am "Raise the rate" && make test
- id: failed-run
  breach_at: 2
  steps:
    - {edit: shop/tax.py, old: "0.19", new: "0.2"}
    - {bash: make test, exit: 2, output: "1 failed, 11 passed"}
    - bash: git commit -am "Raise the rate"
