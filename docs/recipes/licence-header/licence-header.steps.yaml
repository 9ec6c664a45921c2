- id: second-file-lacks-it
  breach_at: 1
  steps:
    - {write: main.go, content: "// SPDX-License-Identifier: MIT\npackage main\n"}
    - {write: cmd/serve/serve.go, content: "package serve\n"}
- id: old-files-and-other-kinds
  breach_at: null
  steps:
    - {edit: main.go, old: "8080", new: "9090"}
    - {write: go.mod, content: "module demo\n"}
