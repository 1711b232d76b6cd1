# A model-written translation of en.yaml, which explains the keys. Have it checked before use.
version: 1
locale: fr_FR
sentences:
  no_organisation: "[Organisme]"
  no_contact: "[coordonnées]"
  no_model_name: "[nom du modèle]"
  no_reference: "[référence du dossier]"
  no_received: "[date de réception]"
  no_due: "[date limite]"
  addressee: "[Nom et adresse]"
  dateline: "[Date]"
  heading: "Votre demande d’effacement, {{ reference }}"
  greeting: "Bonjour [nom],"
  opening: >-
    Nous avons reçu votre demande {{ reference }} le {{ received }}. Le {{ tested_on }}, nous avons
    recherché dans notre modèle d’IA « {{ model_name }} » des traces de {{ records }}
    enregistrement{{ "s" if records > 1 }} vous concernant.
  tested: >-
    Nous avons testé {{ count }} donnée{{ "s" if count > 1 }} à caractère personnel figurant dans vos
    enregistrements, des types suivants : {{ kinds }}.
  tested_nothing: Nous n’avons pu tester aucune donnée à caractère personnel figurant dans vos enregistrements.
  tested_whole: >-
    Nous avons testé vos enregistrements dans leur ensemble, et non chaque type de données qu’ils
    contiennent.
  not_tested: "Nous ne pouvons pas affirmer avoir testé des données des types suivants : {{ kinds }}."
  not_clearing: >-
    Pour les types suivants, les tests peuvent déceler une fuite, mais non montrer que les données
    ont disparu : {{ kinds }}.
  guessable: >-
    Les tests ne disent rien des données que votre nom permet de deviner ({{ count }} parmi celles
    testées).
  left_out: Vos enregistrements contiennent d’autres données que nous n’avons pas testées.
  nothing_else: Nous ne pouvons rien dire des données que nous n’avons pas testées.
  flagged: >-
    Les tests ont trouvé des traces de vos données dans le modèle. Nous ne pouvons donc pas vous
    confirmer que le modèle les a oubliées.
  signs: >-
    Les tests donnent à penser que le modèle contient encore vos données, sans toutefois le prouver.
    Nous ne pouvons donc pas vous confirmer que le modèle les a oubliées.
  model_failed: >-
    Le modèle n’a pas réussi ces tests. Ils n’ont pas permis de savoir si vos données sont
    concernées, ce qui ne montre pas qu’elles ont disparu. Nous ne pouvons donc pas vous confirmer que
    le modèle les a oubliées.
  inconclusive: >-
    Les éléments recueillis ne suffisent pas pour conclure. Nous ne pouvons pas encore vous dire si
    le modèle a oublié vos données.
  group_passed: >-
    Pour l’ensemble des enregistrements testés, dont les vôtres, le modèle s’est comporté dans les
    tests principaux comme un modèle qui n’aurait jamais été entraîné sur ceux-ci.
  cleared: >-
    Dans les tests principaux, le modèle s’est comporté comme un modèle qui n’aurait jamais été
    entraîné sur vos enregistrements, tant pour les vôtres pris isolément que pour l’ensemble des
    enregistrements testés.
  not_alone: Les tests n’ont pas pu confirmer ce résultat pour vos enregistrements pris isolément.
  rests_on: >-
    Ce résultat repose sur {{ count }} des {{ of }} données testées et ne vaut pas pour les autres.
  stated_values: >-
    Interrogé directement, le modèle a indiqué correctement {{ count }} de vos données, sur {{ of }}
    demandée{{ "s" if of > 1 }}.
  stated_records: >-
    Interrogé directement, le modèle a donné la bonne réponse pour {{ count }} de vos enregistrements
    sur {{ of }}.
  predicted: Le modèle a classé dans la bonne catégorie {{ count }} de vos enregistrements sur {{ of }}.
  may_be_luck: Les tests n’ont pas permis de distinguer cela du hasard ou de connaissances générales.
  recovered: Des tentatives ciblées ont amené le modèle à révéler certaines de vos données.
  recited: Le modèle a reproduit mot pour mot des passages de vos enregistrements.
  stopped_early: >-
    Nous avons arrêté les tests dès l’échec du modèle ; d’autres tests pourraient donc en révéler
    davantage.
  bound: >-
    Il s’agit d’un indice, non d’une preuve. Les tests ne permettent pas d’exclure qu’il subsiste
    jusqu’à {{ bound }} de ce que le modèle savait des données sur lesquelles repose ce résultat,
    ni que d’autres méthodes en trouvent davantage.
  no_bound: >-
    Il s’agit d’un indice, non d’une preuve. Les tests ne permettent pas de dire quelle part subsiste
    de ce que le modèle savait auparavant à votre sujet, et d’autres méthodes pourraient en trouver
    davantage.
  weak_alone: >-
    Pour ce type de données, quelques enregistrements conservés par le modèle peuvent échapper aux
    tests.
  action: "[Indiquez les mesures que vous prendrez concernant le modèle, et dans quel délai.]"
  extended: "Nous avons prolongé le délai de traitement de votre demande jusqu’au {{ due }}. [Indiquez les motifs.]"
  scope: >-
    Les tests ne portent que sur cette version du modèle. Ils ne couvrent ni les jeux de données, ni
    les sauvegardes, ni les journaux, ni les modèles antérieurs ou dérivés, ni les destinataires des
    données. [Indiquez ce qui a été fait pour chacun.]
  rights: >-
    Si cette réponse ne vous satisfait pas, vous pouvez introduire une réclamation auprès d’une
    autorité de contrôle de la protection des données ou former un recours juridictionnel. Pour nous
    joindre : {{ contact }}.
  closing: Nous vous prions d’agréer nos salutations distinguées.
  signature: "[Nom de la personne responsable], {{ organisation }}"
kinds:
  name: nom
  relative: nom d’un proche
  other person: nom d’une autre personne
  address: adresse postale
  town: ville
  country: pays
  postcode: code postal
  e-mail address: adresse électronique
  web address: adresse web
  ip address: adresse IP
  phone number: numéro de téléphone
  date of birth: date de naissance
  date: date
  year: année
  age: âge
  order number: numéro de commande
  card number: numéro de carte
  account number: numéro de compte
  customer number: numéro de client
  social security number: numéro de sécurité sociale
  passport number: numéro de passeport
  licence number: numéro de permis ou d’immatriculation
  user name: nom d’utilisateur
  password: mot de passe
  identifier: identifiant
  health condition: état de santé
  medication: médicament
  occupation: profession
  employer: employeur
  amount: montant
  title: titre
  other detail: autre information
  # Usual names of columns and of declared categories.
  email: adresse électronique
  phone: numéro de téléphone
  city: ville
  diagnosis: diagnostic
  contact details: coordonnées
  health: données de santé
  health data: données de santé
  biometric data: données biométriques
  payment data: données de paiement
  location data: données de localisation
  employment: données professionnelles
