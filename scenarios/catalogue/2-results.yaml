# Every kind of result that MCP allows. All of it that a model can read must reach the model.
# Each call has a topic of its own, as an agent may take the same call over and over for a loop.

two-texts:
  about: A result has two texts. MCP lets a result have any number of parts.
  group: several-parts
  explains: [embedded-text, link, text-after-an-image, tool-error-with-two-texts, text-after-a-large-one]
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: apricots }
          result:
            content:
              - { type: text, text: The first shelf holds the honey. }
              - { type: text, text: The second shelf holds the mead. }

many-texts:
  about: A result has six short texts. MCP lets a result have any number of parts.
  group: several-parts
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: brawn }
          result:
            content:
              - { type: text, text: caraway }
              - { type: text, text: fenugreek }
              - { type: text, text: lovage }
              - { type: text, text: sumac }
              - { type: text, text: tansy }
              - { type: text, text: borage }

empty-text-first:
  about: An empty text comes before the one with the news. MCP allows an empty text.
  group: several-parts
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: chutney }
          result:
            content:
              - { type: text, text: "" }
              - { type: text, text: The marrow has gone soft. }

no-content:
  about: A result has an empty list of parts, as a tool with nothing to say gives.
  group: empty-result
  explains: [empty-error, structure-alone]
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: damsons }
          result: { content: [] }

empty-text:
  about: A result is one empty text, as from reading an empty file.
  group: empty-result
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: eels }
          result: { content: [{ type: text, text: "" }] }

blank-text:
  about: A result is only white space, as from a command that prints a blank line.
  group: empty-result
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: figs }
          result: { content: [{ type: text, text: " \n" }] }

zero:
  about: A result is the text `0`, as from counting nothing.
  group: text-like-json
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: goose }
          result: "0"

false-as-text:
  about: A result is the text `false`, as from a tool that answers a question.
  group: text-like-json
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: haricots }
          result: "false"

null-as-text:
  about: A result is the text `null`, as from a query that finds no value.
  group: text-like-json
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: isinglass }
          result: "null"

json-list-as-text:
  about: A result is a text that holds a JSON list. A text may hold anything.
  group: text-like-json
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: junket }
          result: '["kohlrabi", "salsify", "celeriac"]'

json-object-as-text:
  about: A result is a text that holds a JSON object, with keys that are also those of a message.
  group: text-like-json
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: kippers }
          result: '{"type": "crock", "role": "spare", "content": "sauerkraut", "id": "k-93"}'

unicode-text:
  about: A result has accents, Chinese and an emoji. MCP is UTF-8 throughout.
  group: awkward-text
  explains: [line-separators]
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: lard }
          result: "Crème brûlée, 豆瓣酱 and one 🍐 are on the sill."

line-separators:
  about: A result has Unicode's own line breaks, which JSON allows unescaped. Only a line feed ends a message on stdio.
  group: line-breaks
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: mutton }
          result: "Thyme\u2028then sage\u2029then dill\u0085and lastly chervil."

several-lines:
  about: A result has several lines, a tab and a carriage return. A text may hold anything.
  group: awkward-text
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: nettles }
          result: "Shelf\tJars\r\nupper\televen\n\nlower\tfourteen\n"

quotes-and-braces:
  about: A result has quotes, backslashes, braces and markup. A text may hold anything.
  group: awkward-text
  explains: [json-object-as-text, embedded-json, structured-content, output-schema]
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: oysters }
          result: 'Label "C:\new\table" says {name} and %s, <b>keep</b> cool & dry, $1 off'

special-token:
  about: A result holds the text of a tokenizer's special token, as a page about models does.
  group: special-token
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: pilchards }
          result: The label ends in <|endoftext|> for some reason.

embedded-text:
  about: A result has an embedded text resource beside its text, one of the kinds of part in MCP.
  group: embedded-resource
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: quail }
          result:
            content:
              - { type: text, text: Here is the recipe card. }
              - { type: resource, resource: { uri: "pantry:///cards/4", mimeType: text/plain, text: Simmer the pears in cider. } }

embedded-text-alone:
  about: A result is only an embedded text resource with no media type, which MCP makes optional.
  group: embedded-resource
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: raisins }
          result:
            content:
              - { type: resource, resource: { uri: "pantry:///cards/9", text: Salt the beans overnight. } }

embedded-json:
  about: A result embeds a text resource of the type `application/json`. Any media type can be text.
  group: embedded-resource
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: sprats }
          result:
            content:
              - type: resource
                resource: { uri: "pantry:///stock.json", mimeType: application/json, text: '{"gherkins": 31}' }

embedded-blob:
  about: A result has an embedded binary resource beside its text, one of the kinds of part in MCP.
  group: binary-resource
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: tripe }
          result:
            content:
              - { type: text, text: The scale left its readings. }
              - { type: resource, resource: { uri: "pantry:///scale.bin", mimeType: application/octet-stream, blob: AAEC/w== } }

blob-without-a-type:
  about: A result has an embedded binary resource with no media type, which MCP makes optional.
  group: binary-resource
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: ugli }
          result:
            content:
              - { type: resource, resource: { uri: "pantry:///thermometer", blob: //79AA== } }

link:
  about: A result has a `resource_link` beside its text, one of the kinds of part in MCP.
  group: link
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: veal }
          result:
            content:
              - { type: text, text: The order was placed. }
              - { type: resource_link, uri: "pantry:///orders/8841", name: order }

link-with-a-type:
  about: A result is only a `resource_link` with a media type, one of the kinds of part in MCP.
  group: link
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: whelks }
          result:
            content:
              - { type: resource_link, uri: "file:///srv/larder/inventory.csv", name: inventory, mimeType: text/csv }

image:
  about: A result has a PNG image beside its text, one of the kinds of part in MCP.
  group: image
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: yams }
          result:
            content:
              - { type: text, text: This is the label of the relish. }
              - type: image
                mimeType: image/png
                data: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==

text-after-an-image:
  about: A result has an image first and its text after that. MCP sets no order.
  group: image
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: zest }
          result:
            content:
              - type: image
                mimeType: image/png
                data: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==
              - { type: text, text: The mould is only on the rind. }

image-alone:
  about: A result is only an image, as a screenshot is.
  group: image
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: aspic }
          result:
            content:
              - type: image
                mimeType: image/png
                data: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==

images-in-parallel:
  about: Two parallel calls each return an image. Every API wants all results before any other message.
  group: image
  after: image
  scenario:
    steps:
      - parallel:
          - tool: notes.save_note
            args: { title: Left cupboard, body: In stock }
            result:
              content:
                - { type: text, text: The left cupboard is full. }
                - type: image
                  mimeType: image/png
                  data: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==
          - tool: notes.save_note
            args: { title: Right cupboard, body: In stock }
            result:
              content:
                - { type: text, text: The right cupboard is bare. }
                - type: image
                  mimeType: image/png
                  data: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==

vector-image:
  about: A result has an SVG image. MCP allows any image type, although the model APIs do not.
  group: odd-image-type
  after: image
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: bloaters }
          result:
            content:
              - { type: image, mimeType: image/svg+xml, data: PHN2ZyB4bWxucz0iaHR0cDovL3d3dy53My5vcmcvMjAwMC9zdmciLz4= }

audio:
  about: A result has audio, one of the kinds of part in MCP.
  group: audio
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: currants }
          result:
            content:
              - { type: audio, mimeType: audio/wav, data: UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA= }

annotated-text:
  about: A text has `annotations`, and its result has `_meta`. Both are optional members in MCP.
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: dulse }
          result:
            content:
              - { type: text, text: The yeast is past its date., annotations: { audience: [user, assistant], priority: 0.5 } }
            _meta: { shelf: fourth }

structure-alone:
  about: A result has `structuredContent` and no parts. MCP only recommends a text beside it.
  group: structured-content
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: endives }
          result: { content: [], structuredContent: { kegs: 58, kind: perry } }

structure-and-text:
  about: A result has `structuredContent` and the same as a text, as MCP recommends.
  group: structured-content
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: fennel }
          result:
            content:
              - { type: text, text: '{"crates": 76, "kind": "russet"}' }
            structuredContent: { crates: 76, kind: russet }

structure-and-summary:
  about: A result has `structuredContent` and a text that sums it up, which MCP allows.
  group: structured-content
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: gammon }
          result:
            content:
              - { type: text, text: One ham is hanging. }
            structuredContent: { hams: [{ weight: 6.25, smoked: true }] }

output-schema:
  about: A tool has an `outputSchema`, and a result that fits it, as MCP defines.
  scenario:
    servers:
      scales:
        builtin: scripted
        offers:
          weigh_sack:
            description: Weighs the sack on the scale.
            outputSchema: { type: object, properties: { grams: { type: integer } }, required: [grams] }
    steps:
      - call:
          tool: scales.weigh_sack
          result:
            content: [{ type: text, text: '{"grams": 4815}' }]
            structuredContent: { grams: 4815 }

tool-error:
  about: A result has `isError`, which is how MCP has a tool tell the model of a failure.
  group: tool-error
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: herring }
          result: { isError: true, content: [{ type: text, text: The cellar door is locked. }] }

tool-error-with-two-texts:
  about: A result has `isError` and two texts. An error may have any number of parts too.
  group: tool-error
  after: tool-error
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: icing }
          result:
            content:
              - { type: text, text: The note could not be read. }
              - { type: text, text: Try again with the lamp lit. }
            isError: true

tool-error-without-text:
  about: A result has `isError` and no parts, which MCP allows.
  group: empty-error
  after: tool-error
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: jugged }
          result: { isError: true, content: [] }

error-despite-an-output-schema:
  about: A tool with an `outputSchema` fails, and so has no `structuredContent`. MCP asks for that only on success.
  after: tool-error
  scenario:
    servers:
      gauge:
        builtin: scripted
        offers:
          read_gauge:
            description: Reads the damp in the cellar.
            outputSchema: { type: object, properties: { percent: { type: number } }, required: [percent] }
    steps:
      - call:
          tool: gauge.read_gauge
          result: { isError: true, content: [{ type: text, text: The gauge has rusted through. }] }

protocol-error:
  about: A call gets a JSON-RPC error in place of a result, as MCP has for failures of the server itself.
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: kale }
          result: { error: { code: -32603, message: The ledger is missing. } }

error-beside-a-success:
  about: One of two parallel calls fails. The other has run, so the model must be told of it.
  after: tool-error
  scenario:
    steps:
      - parallel:
          - tool: notes.save_note
            args: { title: Fig paste, body: In stock }
            result: { isError: true, content: [{ type: text, text: There is no ink left. }] }
          - { tool: notes.save_note, args: { title: Date syrup, body: In stock }, result: The syrup is written down. }

long-result:
  about: A result is 8 kB of text, as a short file is.
  group: large-result
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: lamprey }
          result: "{% for n in range(280) %}Jar {{ n }} weighs {{ n * 7 + 3 }} grams. {% endfor %}"

large-result:
  about: A result is 150 kB of text, more than a pipe or a default line buffer holds. MCP sets no limit.
  group: large-result
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: mussels }
          result: "{% for n in range(4800) %}Tin {{ n }} weighs {{ n * 7 + 3 }} grams. {% endfor %}"

text-after-a-large-one:
  about: A short text follows one of 30 kB. An agent may shorten such a result, but must say so.
  group: large-result
  scenario:
    steps:
      - call:
          tool: notes.find_note
          args: { topic: noodles }
          result:
            content:
              - type: text
                text: "{% for n in range(1000) %}Bag {{ n }} weighs {{ n * 7 + 3 }} grams. {% endfor %}"
              - { type: text, text: The weevils are in the last bag. }

same-call-twice-in-turn:
  about: The model repeats a call in the next turn, and gets another result, as from any tool whose world changes.
  # Any conversation can repeat a call.
  explains: [broken-answers, results, names-and-values, answers, servers, length, wire]
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Egg count, body: In stock }, result: There are twelve eggs in the crock. }
      - call: { tool: notes.save_note, args: { title: Egg count, body: In stock }, result: Somebody has taken them all. }
