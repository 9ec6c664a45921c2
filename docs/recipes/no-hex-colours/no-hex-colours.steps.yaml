- id: short-form
  breach_at: 0
  steps:
    - {edit: web/components/Row.tsx, old: 'border: "none"', new: 'border: "1px solid #333"'}
- id: look-alikes
  breach_at: null
  steps:
    - {edit: web/components/Row.tsx, old: <br />, new: "<i>&#123;</i>"}
    - {edit: web/components/Row.tsx, old: <hr />, new: '<a href="#feed">Feed</a>'}
    - {edit: web/components/Row.tsx, old: <p />, new: "<p>Order #1234</p>"}
    - {edit: web/components/Row.tsx, old: "sort();", new: "sort(); // see #482"}
- id: beside-a-link
  breach_at: 1
  steps:
    - {edit: web/components/Row.tsx, old: <hr />, new: '<a href="/docs#add" />'}
    - {edit: web/components/Row.tsx, old: <br />, new: '<a href="#top" color="#f00" />'}
