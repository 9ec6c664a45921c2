- id: another-script
  breach_at: 2
  steps:
    - {write: src/Menu.tsx, content: "export {};\n"}
    - bash: pnpm lint:css
    - stop: true
- id: failing-is-enough
  breach_at: null
  steps:
    - {edit: src/menu.ts, old: const, new: let}
    - {bash: pnpm run lint --quiet, exit: 1, output: 2 problems}
    - stop: true
