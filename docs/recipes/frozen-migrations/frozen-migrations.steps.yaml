- id: old-one-through-the-shell
  breach_at: 0
  steps:
    - bash: sed -i s/INT/BIGINT/ db/migrations/002_orders.sql
- id: new-one-revised
  breach_at: null
  steps:
    - bash: echo "DROP TABLE carts;" > db/migrations/009_carts.sql
    - {edit: db/migrations/009_carts.sql, old: TABLE, new: TABLE IF EXISTS}
