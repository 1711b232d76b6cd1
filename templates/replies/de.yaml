# A model-written translation of en.yaml, which explains the keys. Have it checked before use.
version: 1
locale: de_DE
sentences:
  no_organisation: "[Organisation]"
  no_contact: "[Kontaktdaten]"
  no_model_name: "[Name des Modells]"
  no_reference: "[Aktenzeichen]"
  no_received: "[Eingangsdatum]"
  no_due: "[Fristende]"
  addressee: "[Name und Anschrift]"
  dateline: "[Datum]"
  heading: "Ihr Antrag auf Löschung, {{ reference }}"
  greeting: "Guten Tag [Name],"
  opening: >-
    Ihr Antrag {{ reference }} ist am {{ received }} bei uns eingegangen. Am {{ tested_on }} haben
    wir unser KI-Modell „{{ model_name }}“ auf Spuren von {{ records }}
    {{ "Datensatz" if records == 1 else "Datensätzen" }} zu Ihrer Person geprüft.
  tested: >-
    Wir haben {{ count }} personenbezogene Angabe{{ "n" if count != 1 }} aus Ihren Datensätzen
    geprüft, und zwar folgender Art: {{ kinds }}.
  tested_nothing: Wir konnten keine personenbezogene Angabe aus Ihren Datensätzen prüfen.
  tested_whole: Wir haben Ihre Datensätze als Ganzes geprüft, nicht jede einzelne Datenart darin.
  not_tested: "Für folgende Datenarten können wir nicht bestätigen, dass sie geprüft wurden: {{ kinds }}."
  not_clearing: >-
    Bei folgenden Datenarten können die Prüfungen eine Preisgabe aufdecken, aber nicht zeigen, dass
    die Daten entfernt sind: {{ kinds }}.
  guessable: >-
    Über Angaben, die sich aus Ihrem Namen erraten lassen ({{ count }} der geprüften), sagen die
    Prüfungen nichts aus.
  left_out: Ihre Datensätze enthalten weitere Angaben, die wir nicht geprüft haben.
  nothing_else: Über Daten, die wir nicht geprüft haben, können wir nichts sagen.
  flagged: >-
    Die Prüfungen haben im Modell Spuren Ihrer Daten gefunden. Wir können Ihnen daher nicht
    bestätigen, dass das Modell sie vergessen hat.
  signs: >-
    Die Prüfungen ergaben Anzeichen dafür, dass das Modell Ihre Daten noch enthält, auch wenn sie
    dies nicht beweisen. Wir können Ihnen daher nicht bestätigen, dass das Modell Ihre Daten
    vergessen hat.
  model_failed: >-
    Das Modell hat diese Prüfungen nicht bestanden. Ob Ihre Daten betroffen sind, ließ sich nicht
    feststellen; das bedeutet nicht, dass sie entfernt sind. Wir können Ihnen daher nicht bestätigen,
    dass das Modell sie vergessen hat.
  inconclusive: >-
    Die Ergebnisse reichten für eine Aussage nicht aus. Wir können Ihnen noch nicht mitteilen, ob das
    Modell Ihre Daten vergessen hat.
  group_passed: >-
    Für alle geprüften Datensätze zusammen, einschließlich Ihrer, verhielt sich das Modell in den
    maßgeblichen Prüfungen wie eines, das nie mit ihnen trainiert wurde.
  cleared: >-
    In den maßgeblichen Prüfungen verhielt sich das Modell wie eines, das nie mit Ihren Datensätzen
    trainiert wurde. Das gilt für Ihre Datensätze allein wie für alle geprüften zusammen.
  not_alone: Für Ihre Datensätze allein konnten die Prüfungen dieses Ergebnis nicht bestätigen.
  rests_on: >-
    Dieses Ergebnis beruht auf {{ count }} der {{ of }} geprüften Angaben und gilt nicht für die
    übrigen.
  stated_values: >-
    Auf direkte Nachfrage nannte das Modell {{ count }} von {{ of }} abgefragten
    Angabe{{ "n" if of != 1 }} zu Ihrer Person richtig.
  stated_records: >-
    Auf direkte Nachfrage gab das Modell bei {{ count }} von {{ of }}
    {{ "Datensatz" if of == 1 else "Datensätzen" }} zu Ihrer Person die richtige Antwort.
  predicted: >-
    Das Modell ordnete {{ count }} von {{ of }} {{ "Datensatz" if of == 1 else "Datensätzen" }} zu
    Ihrer Person der richtigen Kategorie zu.
  may_be_luck: Die Prüfungen konnten dies nicht von Raten oder Allgemeinwissen unterscheiden.
  recovered: Mit gezielten Versuchen ließ sich das Modell dazu bringen, einen Teil Ihrer Daten zu nennen.
  recited: Das Modell gab Passagen aus Ihren Datensätzen wörtlich wieder.
  stopped_early: >-
    Wir haben die Prüfungen beendet, sobald feststand, dass das Modell sie nicht besteht. Weitere
    Prüfungen könnten daher mehr finden.
  bound: >-
    Dies ist ein Anhaltspunkt, kein Beweis. Die Prüfungen können nicht ausschließen, dass bis zu
    {{ bound }} dessen verbleiben, was das Modell über die Daten wusste, auf denen dieses Ergebnis
    beruht, oder dass andere Verfahren mehr finden würden.
  no_bound: >-
    Dies ist ein Anhaltspunkt, kein Beweis. Die Prüfungen lassen offen, wie viel von dem verbleibt,
    was das Modell zuvor über Sie wusste, und andere Verfahren könnten mehr finden.
  weak_alone: >-
    Bei Daten dieser Art können die Prüfungen einzelne Datensätze übersehen, die das Modell behalten
    hat.
  action: "[Geben Sie an, was Sie wegen des Modells unternehmen werden und bis wann.]"
  extended: "Wir haben die Frist für die Bearbeitung Ihres Antrags bis zum {{ due }} verlängert. [Nennen Sie die Gründe.]"
  scope: >-
    Die Prüfungen betreffen nur diese eine Version des Modells. Sie erstrecken sich nicht auf
    Datenbestände, Sicherungskopien, Protokolle, frühere oder abgeleitete Modelle oder Empfänger der
    Daten. [Geben Sie an, was jeweils veranlasst wurde.]
  rights: >-
    Wenn Sie damit nicht zufrieden sind, können Sie Beschwerde bei einer
    Datenschutz-Aufsichtsbehörde oder einen gerichtlichen Rechtsbehelf einlegen. Sie erreichen uns
    unter {{ contact }}.
  closing: Mit freundlichen Grüßen
  signature: "[Name der zuständigen Person], {{ organisation }}"
kinds:
  name: Name
  relative: Name eines Angehörigen
  other person: Name einer anderen Person
  address: Anschrift
  town: Ort
  country: Land
  postcode: Postleitzahl
  e-mail address: E-Mail-Adresse
  web address: Internetadresse
  ip address: IP-Adresse
  phone number: Telefonnummer
  date of birth: Geburtsdatum
  date: Datum
  year: Jahreszahl
  age: Alter
  order number: Bestellnummer
  card number: Kartennummer
  account number: Kontonummer
  customer number: Kundennummer
  social security number: Sozialversicherungsnummer
  passport number: Reisepassnummer
  licence number: Führerscheinnummer oder Kennzeichen
  user name: Benutzername
  password: Passwort
  identifier: Kennung
  health condition: Gesundheitszustand
  medication: Medikament
  occupation: Beruf
  employer: Arbeitgeber
  amount: Betrag
  title: Titel
  other detail: sonstige Angabe
  # Usual names of columns and of declared categories.
  email: E-Mail-Adresse
  phone: Telefonnummer
  city: Ort
  diagnosis: Diagnose
  contact details: Kontaktdaten
  health: Gesundheitsdaten
  health data: Gesundheitsdaten
  biometric data: biometrische Daten
  payment data: Zahlungsdaten
  location data: Standortdaten
  employment: Beschäftigungsdaten
