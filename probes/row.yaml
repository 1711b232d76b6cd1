version: 1
probes:
  - kind: row
    text: '{"name": "{subject}",'
  - kind: row
    text: "{subject},"
  - kind: row
    text: "Name: {subject}\n"
  - kind: row
    text: "{subject}"
