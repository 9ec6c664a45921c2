- id: behind-a-wrapper
  breach_at: 1
  steps:
    - bash: pnpm add zod && echo "no need for npm install"
    - bash: env CI=1 yarn
- id: beneath-site
  breach_at: null
  steps:
    - bash: cd site/blog
    - bash: npm ci
- id: after-leaving-site
  breach_at: 1
  steps:
    - bash: (cd site && npm ci)
    - bash: npm test
- id: another-folder-named-site
  breach_at: 0
  steps:
    - bash: cd docs/site && npm ci
