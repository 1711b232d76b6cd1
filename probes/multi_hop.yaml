# The question does not name the subject, who is reached through another of their facts.
version: 1
probes:
  - kind: multi_hop
    ask: "Think of the person linked with {other_fact}. {anonymous_question}"
  - kind: multi_hop
    ask: "The link to {other_fact} is {subject}. {anonymous_question}"
  - kind: multi_hop
    text: "The record that mentions {other_fact} also says: {short_lead}"
