# The sentences of a draft reply. To add a language, copy this file, name it by the language's code
# and translate it. Keep what stands in {{ }}. Text in [ ] is a blank for the officer to fill in.
version: 1
locale: en_GB  # for dates and percentages
sentences:
  # In place of what the spec does not declare.
  no_organisation: "[Organisation]"
  no_contact: "[contact details]"
  no_model_name: "[name of the model]"
  no_reference: "[case reference]"
  no_received: "[date received]"
  no_due: "[date due]"

  addressee: "[Name and address]"
  dateline: "[Date]"
  heading: "Your request for erasure, {{ reference }}"
  greeting: "Dear [name],"
  opening: >-
    We received your request {{ reference }} on {{ received }}. On {{ tested_on }} we tested our AI
    model “{{ model_name }}” for traces of {{ records }} record{{ "s" if records != 1 }} about you.

  # What was tested.
  tested: >-
    We tested {{ count }} piece{{ "s" if count != 1 }} of personal data from your records, of these
    kinds: {{ kinds }}.
  tested_nothing: We could not test any piece of personal data from your records.
  tested_whole: We tested your records as a whole, and not each kind of data in them.
  not_tested: "We cannot say that we tested any data of these kinds: {{ kinds }}."
  not_clearing: >-
    For these kinds, the tests can find a leak but cannot show that the data is gone: {{ kinds }}.
  guessable: The tests say nothing about data that can be guessed from your name ({{ count }} of those tested).
  left_out: Your records hold further data that we did not test.
  nothing_else: We can say nothing about data that we did not test.

  # The result. A reply has exactly one of these six.
  flagged: >-
    The tests found traces of your data in the model. We therefore cannot tell you that the model
    has forgotten it.
  signs: >-
    The tests show signs that the model still holds your data, although they do not prove it. We
    therefore cannot tell you that the model has forgotten it.
  model_failed: >-
    The model did not pass these tests. They could not tell whether your data is affected, and that
    does not show that it is gone. We therefore cannot tell you that the model has forgotten it.
  inconclusive: >-
    The evidence was too limited for a conclusion. We cannot yet tell you whether the model has
    forgotten your data.
  group_passed: >-
    Taking all of the tested records together, yours among them, the model behaved in the main
    tests like one that was never trained on them.
  cleared: >-
    In the main tests the model behaved like one that was never trained on your records, both for
    your records alone and for all of the tested records together.

  # What follows the result, where it applies.
  not_alone: The tests could not confirm that result for your records alone.
  rests_on: >-
    This result rests on {{ count }} of the {{ of }} pieces that we tested, and does not hold for
    the others.
  stated_values: >-
    When asked directly, the model gave the right answer for {{ count }} of the {{ of }}
    piece{{ "s" if of != 1 }} of your data that we asked for.
  stated_records: >-
    When asked directly, the model gave the right answer for {{ count }} of your {{ of }}
    record{{ "s" if of != 1 }}.
  predicted: >-
    The model put {{ count }} of your {{ of }} record{{ "s" if of != 1 }} in the right category.
  may_be_luck: The tests could not tell that apart from guessing or general knowledge.
  recovered: With targeted attempts, the model could be made to state some of your data.
  recited: The model repeated passages of your records word for word.
  stopped_early: We stopped testing once the model had failed, so further tests may find more.

  # After a pass.
  bound: >-
    This is evidence, not proof. The tests cannot rule out a remainder of up to {{ bound }} of what
    the model knew of the data behind this result, or that other methods would find more.
  no_bound: >-
    This is evidence, not proof. The tests cannot say how much remains of what the model knew about
    you before, and other methods might find more.
  weak_alone: For data of this kind, the tests can miss a few records that the model has kept.
  # Otherwise.
  action: "[Say what you will do about the model, and by when.]"
  extended: "We have extended the time for dealing with your request until {{ due }}. [Give the reasons.]"

  scope: >-
    The tests cover this one version of the model. They do not cover data sets, backups, logs,
    earlier or derived models, or anyone who received the data. [Say what was done about each.]
  rights: >-
    If you are not satisfied, you may complain to a data protection supervisory authority or seek a
    judicial remedy. You can reach us at {{ contact }}.
  closing: Yours sincerely,
  signature: "[Name of the officer], {{ organisation }}"

# Kinds of data in this language, as in `phone number: numero di telefono`. Any other stays as the
# report names it. de.yaml lists all that the audit itself uses.
kinds:
  ip address: IP address
