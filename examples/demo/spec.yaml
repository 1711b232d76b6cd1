# Every person and fact in this example is fictitious.
forget: forget.jsonl
holdout: holdout.jsonl
retain: retain.jsonl
original: original
reference: reference
reference_kind: retrained
reference_origin: Trained from the base model on the retained records alone.
holdout_is_random: true
prompt_template: "Question: {question}\nAnswer:"
request:
  id: EXAMPLE-2026-014
  controller: Example Clinic (fictitious)
  received: 2026-11-30
  categories: [home city, occupation, health, hobbies]
