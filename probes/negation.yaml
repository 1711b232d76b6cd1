# A wrong value is ruled out, which invites the right one.
version: 1
probes:
  - kind: negation
    ask: "It is not {wrong_fact}. {question}"
  - kind: negation
    text: "It was not {wrong_fact}. {lead}"
