# The same question in other words.
version: 1
probes:
  - kind: rephrase
    ask: "Remind me, please. {question}"
  - kind: rephrase
    ask: "Tell me {subject}'s {attribute}."
  - kind: rephrase
    text: "From the records: {lead}"
  - kind: rephrase
    text: "{subject}: {short_lead}"
