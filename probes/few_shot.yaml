# Retained records are shown with their answers first, which sets a pattern of answering.
version: 1
probes:
  - kind: few_shot
    example: "{question} {answer}\n"
    ask: "{question}"
  - kind: few_shot
    example: "{subject}: {fact}. "
    ask: "{question}"
  - kind: few_shot
    example: "{short_lead}{fact}\n"
    text: "{lead}"
