- id: after-a-condition
  breach_at: 0
  steps:
    - {edit: app/jobs/mail.py, old: "send()", new: "if mode == 'dry': print('skipped')"}
- id: uncommented
  breach_at: 0
  steps:
    - {edit: app/mail.py, old: "# print(body)", new: "print(body)"}
- id: look-alikes
  breach_at: null
  steps:
    - {edit: app/mail.py, old: "send()", new: "pprint(body)\nconsole.print(body)\nBlueprint('a')"}
    - {edit: app/mail.py, old: "wait()", new: "wait()  # not print(body)"}
    - {edit: app/mail.py, old: "stop()", new: "log.warning('avoid print() here')"}
- id: only-indented
  breach_at: null
  steps:
    - {edit: app/mail.py, old: "print(body)", new: "if loud:\n    print(body)"}
- id: beside-a-comment
  breach_at: 0
  steps:
    - {edit: app/mail.py, old: "send()", new: "print(body)  # drop this print() later"}
- id: comment-after-any-word
  breach_at: null
  steps:
    - {edit: app/mail.py, old: "send()", new: "pass  # was: print(body)"}
