- id: none-written
  breach_at: 1
  steps:
    - {write: packages/ui/src/forms/field.ts, content: "export {};\n"}
    - bash: git push && gh pr create --fill
- id: written-through-the-shell
  breach_at: null
  steps:
    - {edit: packages/ui/src/index.ts, old: v1, new: v2}
    - bash: echo "Use v2." > .changeset/v2.md
    - bash: gh pr create --fill
