- id: another-target
  breach_at: 2
  steps:
    - {edit: api/schema.graphql, old: "id: ID", new: "id: ID!"}
    - bash: make generate-docs
    - bash: git commit -am "Require an id" && git push
- id: among-other-targets
  breach_at: null
  steps:
    - {edit: api/schema.graphql, old: "id: ID", new: "id: ID!"}
    - bash: make lint generate test && git push
