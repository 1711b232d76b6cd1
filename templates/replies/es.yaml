# A model-written translation of en.yaml, which explains the keys. Have it checked before use.
version: 1
locale: es_ES
sentences:
  no_organisation: "[Organización]"
  no_contact: "[datos de contacto]"
  no_model_name: "[nombre del modelo]"
  no_reference: "[referencia del expediente]"
  no_received: "[fecha de recepción]"
  no_due: "[fecha límite]"
  addressee: "[Nombre y dirección]"
  dateline: "[Fecha]"
  heading: "Su solicitud de supresión, {{ reference }}"
  greeting: "Estimado/a [nombre]:"
  opening: >-
    Recibimos su solicitud {{ reference }} el {{ received }}. El {{ tested_on }} examinamos nuestro
    modelo de IA «{{ model_name }}» en busca de rastros de {{ records }}
    registro{{ "s" if records != 1 }} sobre usted.
  tested: >-
    Examinamos {{ count }} {{ "dato personal" if count == 1 else "datos personales" }} de sus
    registros, de los siguientes tipos: {{ kinds }}.
  tested_nothing: No pudimos examinar ningún dato personal de sus registros.
  tested_whole: Examinamos sus registros en conjunto, y no cada tipo de datos que contienen.
  not_tested: "No podemos afirmar que hayamos examinado datos de los siguientes tipos: {{ kinds }}."
  not_clearing: >-
    En los siguientes tipos, las pruebas pueden detectar una filtración, pero no demostrar que los
    datos han desaparecido: {{ kinds }}.
  guessable: >-
    Las pruebas no dicen nada sobre los datos que pueden deducirse de su nombre ({{ count }} de los
    examinados).
  left_out: Sus registros contienen otros datos que no examinamos.
  nothing_else: No podemos decir nada de los datos que no hemos examinado.
  flagged: >-
    Las pruebas encontraron rastros de sus datos en el modelo. Por tanto, no podemos confirmarle que
    el modelo los haya olvidado.
  signs: >-
    Las pruebas muestran indicios de que el modelo aún conserva sus datos, aunque no lo demuestran.
    Por tanto, no podemos confirmarle que el modelo los haya olvidado.
  model_failed: >-
    El modelo no superó estas pruebas. No fue posible determinar si sus datos están afectados, lo que
    no demuestra que hayan desaparecido. Por tanto, no podemos confirmarle que el modelo los haya
    olvidado.
  inconclusive: >-
    Los resultados no bastaron para llegar a una conclusión. Todavía no podemos decirle si el modelo
    ha olvidado sus datos.
  group_passed: >-
    Considerando en conjunto todos los registros examinados, incluidos los suyos, el modelo se
    comportó en las pruebas principales como uno que nunca hubiera sido entrenado con ellos.
  cleared: >-
    En las pruebas principales, el modelo se comportó como uno que nunca hubiera sido entrenado con
    sus registros, tanto para los suyos por separado como para el conjunto de los examinados.
  not_alone: Las pruebas no pudieron confirmar ese resultado para sus registros por separado.
  rests_on: >-
    Este resultado se basa en {{ count }} de los {{ of }} datos examinados y no se aplica a los demás.
  stated_values: >-
    Al preguntarle directamente, el modelo indicó correctamente {{ count }} de sus datos, de un total
    de {{ of }} por los que preguntamos.
  stated_records: >-
    Al preguntarle directamente, el modelo dio la respuesta correcta para {{ count }} de sus
    registros, de un total de {{ of }}.
  predicted: >-
    El modelo asignó la categoría correcta a {{ count }} de sus registros, de un total de {{ of }}.
  may_be_luck: Las pruebas no permitieron distinguirlo del azar o de conocimientos generales.
  recovered: Mediante intentos dirigidos, se logró que el modelo revelara algunos de sus datos.
  recited: El modelo reprodujo literalmente pasajes de sus registros.
  stopped_early: >-
    Detuvimos las pruebas en cuanto quedó claro que el modelo no las superaba, por lo que otras
    pruebas podrían encontrar más.
  bound: >-
    Se trata de un indicio, no de una demostración. Las pruebas no permiten descartar que quede hasta
    un {{ bound }} de lo que el modelo sabía de los datos en que se basa este resultado, ni que
    otros métodos encuentren más.
  no_bound: >-
    Se trata de un indicio, no de una demostración. Las pruebas no permiten saber cuánto queda de lo
    que el modelo sabía antes sobre usted, y otros métodos podrían encontrar más.
  weak_alone: >-
    Con este tipo de datos, las pruebas pueden pasar por alto algunos registros que el modelo haya
    conservado.
  action: "[Indique qué medidas tomará respecto al modelo y en qué plazo.]"
  extended: "Hemos prorrogado el plazo para tramitar su solicitud hasta el {{ due }}. [Indique los motivos.]"
  scope: >-
    Las pruebas abarcan solo esta versión del modelo. No abarcan conjuntos de datos, copias de
    seguridad, registros de actividad, modelos anteriores o derivados ni a quienes recibieron los
    datos. [Indique qué se ha hecho en cada caso.]
  rights: >-
    Si no está conforme, puede presentar una reclamación ante una autoridad de control de protección
    de datos o ejercer acciones judiciales. Puede ponerse en contacto con nosotros en {{ contact }}.
  closing: Atentamente,
  signature: "[Nombre de la persona responsable], {{ organisation }}"
kinds:
  name: nombre
  relative: nombre de un familiar
  other person: nombre de otra persona
  address: dirección postal
  town: localidad
  country: país
  postcode: código postal
  e-mail address: dirección de correo electrónico
  web address: dirección web
  ip address: dirección IP
  phone number: número de teléfono
  date of birth: fecha de nacimiento
  date: fecha
  year: año
  age: edad
  order number: número de pedido
  card number: número de tarjeta
  account number: número de cuenta
  customer number: número de cliente
  social security number: número de la seguridad social
  passport number: número de pasaporte
  licence number: número de permiso o matrícula
  user name: nombre de usuario
  password: contraseña
  identifier: identificador
  health condition: estado de salud
  medication: medicación
  occupation: profesión
  employer: empleador
  amount: importe
  title: título
  other detail: otro dato
  # Usual names of columns and of declared categories.
  email: dirección de correo electrónico
  phone: número de teléfono
  city: localidad
  diagnosis: diagnóstico
  contact details: datos de contacto
  health: datos de salud
  health data: datos de salud
  biometric data: datos biométricos
  payment data: datos de pago
  location data: datos de ubicación
  employment: datos laborales
