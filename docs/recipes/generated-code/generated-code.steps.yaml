- id: through-a-redirect
  breach_at: 1
  steps:
    - read: src/generated/api/types.ts
    - bash: echo "export {}" >> src/generated/api/types.ts
- id: rebuilt-and-read
  breach_at: null
  steps:
    - bash: pnpm codegen
    - bash: cat src/generated/index.ts > /tmp/index.ts
    - {edit: src/index.ts, old: v1, new: v2}
- id: cleared-and-rebuilt
  breach_at: null
  steps:
    - bash: rm -rf src/generated && pnpm codegen
