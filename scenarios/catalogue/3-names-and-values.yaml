# Names, schemas and values that MCP and JSON Schema allow. Each must pass through the agent unchanged.

name-with-a-dot:
  about: A tool's name has a dot, which MCP allows and most model APIs do not, so the agent must rename it.
  risky: true
  scenario:
    servers:
      churn:
        builtin: scripted
        offers:
          butter.press: { description: Opens the lid of the churn. }
    steps:
      - call: { tool: churn.butter.press }

name-with-a-hyphen:
  about: A tool's name has a hyphen and capitals, which MCP and every model API allow.
  scenario:
    servers:
      sieve:
        builtin: scripted
        offers:
          Shake-Sieve: { description: Shakes the sieve. }
    steps:
      - call: { tool: sieve.Shake-Sieve }

name-with-two-underscores:
  about: A tool's name has two underscores, which many agents also use to join it to its server's name.
  scenario:
    servers:
      mill:
        builtin: scripted
        offers:
          grind__fine: { description: Grinds the meal finely. }
    steps:
      - call: { tool: mill.grind__fine }

server-name-with-underscores:
  about: A server's name has underscores and a hyphen. The user chooses it, and MCP sets no rule.
  scenario:
    servers:
      cold_room-2:
        builtin: scripted
        offers:
          chill: { description: Chills the room. }
    steps:
      - call: { tool: cold_room-2.chill }

names-of-128-characters:
  about: >-
    Two tools' names have 128 characters, the most that MCP allows, and differ only at the end. An agent that adds a
    prefix must shorten them and keep them apart.
  risky: true
  scenario:
    servers:
      urn:
        builtin: scripted
        offers:
          tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_east:
            description: Tips the urn to the east.
          tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_west:
            description: Tips the urn to the west.
    steps:
      - call:
          tool: urn.tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_east
      - call:
          tool: urn.tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_the_urn_tip_west

near-twins:
  about: >-
    Tools' names differ only in case, or by a hyphen and an underscore. MCP tells them apart, so an agent that rewrites
    names must too.
  risky: true
  scenario:
    servers:
      crock:
        builtin: scripted
        offers:
          open_crock: { description: Opens the lid of the crock. }
          open-crock: { description: Opens the tap of the crock. }
          Open_Crock: { description: Opens the base of the crock. }
    steps:
      - call: { tool: crock.open_crock }
      - call: { tool: crock.open-crock }
      - call: { tool: crock.Open_Crock }

names-that-differ-by-a-dot:
  about: Two tools' names differ only by a dot and an underscore, so an agent that replaces dots must keep them apart.
  risky: true
  group: near-twins
  after: name-with-a-dot
  scenario:
    servers:
      firkin:
        builtin: scripted
        offers:
          firkin.open: { description: Opens the lid of the firkin. }
          firkin_open: { description: Opens the base of the firkin. }
    steps:
      - call: { tool: firkin.firkin.open }
      - call: { tool: firkin.firkin_open }

one-name-on-two-servers:
  about: Two servers each have a tool of the same name. MCP asks only that a name is unique within its server.
  risky: true
  may_refuse: true
  scenario:
    servers:
      attic:
        builtin: scripted
        offers:
          look_around: { description: Looks around the attic. }
      crypt:
        builtin: scripted
        offers:
          look_around: { description: Looks around the crypt. }
    steps:
      - call: { tool: attic.look_around }
      - call: { tool: crypt.look_around }

argument-named-config:
  about: An argument is named `config`, as a setting of some libraries is. JSON Schema allows any name.
  scenario:
    servers:
      bin:
        builtin: scripted
        offers:
          tag_bin:
            description: Ties a tag to the bin.
            inputSchema:
              type: object
              properties:
                config: { type: string }
    steps:
      - call: { tool: bin.tag_bin, args: { config: almond bin } }

argument-named-self:
  about: An argument is named `self`, as in a Python method. JSON Schema allows any name.
  scenario:
    servers:
      jug:
        builtin: scripted
        offers:
          tag_jug:
            description: Ties a tag to the jug.
            inputSchema:
              type: object
              properties:
                self: { type: string }
    steps:
      - call: { tool: jug.tag_jug, args: { self: almond jug } }

arguments-named-like-varargs:
  about: Arguments are named `args` and `kwargs`, as in a Python function. JSON Schema allows any name.
  scenario:
    servers:
      keg:
        builtin: scripted
        offers:
          tag_keg:
            description: Ties a tag to the keg.
            inputSchema:
              type: object
              properties:
                args: { type: string }
                kwargs: { type: string }
    steps:
      - call: { tool: keg.tag_keg, args: { args: almond keg, kwargs: bramble keg } }

arguments-named-like-context:
  about: Arguments are named like the values that libraries hand to a tool. JSON Schema allows any name.
  scenario:
    servers:
      tub:
        builtin: scripted
        offers:
          tag_tub:
            description: Ties a tag to the tub.
            inputSchema:
              type: object
              properties:
                context: { type: string }
                ctx: { type: string }
                state: { type: string }
                runtime: { type: string }
                callbacks: { type: string }
                agent: { type: string }
    steps:
      - call:
          tool: tub.tag_tub
          args: { context: almond tub, ctx: bramble tub, state: cobnut tub, runtime: dewberry tub, callbacks: elder tub, agent: filbert tub }

arguments-named-like-a-call:
  about: Arguments are named like the members of a call itself. JSON Schema allows any name.
  scenario:
    servers:
      pot:
        builtin: scripted
        offers:
          tag_pot:
            description: Ties a tag to the pot.
            inputSchema:
              type: object
              properties:
                name: { type: string }
                id: { type: string }
                input: { type: string }
                arguments: { type: string }
                tool_call_id: { type: string }
                timeout: { type: string }
    steps:
      - call:
          tool: pot.tag_pot
          args: { name: almond pot, id: bramble pot, input: cobnut pot, arguments: dewberry pot, tool_call_id: elder pot, timeout: filbert pot }

arguments-named-like-annotations:
  about: Arguments are named `title`, `description`, `default` and `format`, as keywords of JSON Schema are.
  group: argument-named-like-a-keyword
  scenario:
    servers:
      box:
        builtin: scripted
        offers:
          tag_box:
            description: Ties a tag to the box.
            inputSchema:
              type: object
              properties:
                title: { type: string }
                description: { type: string }
                default: { type: string }
                format: { type: string }
    steps:
      - call:
          tool: box.tag_box
          args: { title: almond box, description: bramble box, default: cobnut box, format: dewberry box }

arguments-named-like-structure:
  about: Arguments are named `type`, `properties`, `required`, `items` and `enum`, as keywords of JSON Schema are.
  group: argument-named-like-a-keyword
  scenario:
    servers:
      cask:
        builtin: scripted
        offers:
          tag_cask:
            description: Ties a tag to the cask.
            inputSchema:
              type: object
              properties:
                type: { type: string }
                properties: { type: string }
                required: { type: string }
                items: { type: string }
                enum: { type: string }
    steps:
      - call:
          tool: cask.tag_cask
          args: { type: almond cask, properties: bramble cask, required: cobnut cask, items: dewberry cask, enum: elder cask }

arguments-named-like-reserved-words:
  about: Arguments are named `from`, `class` and `_hidden`, which some languages reserve. JSON Schema allows any name.
  scenario:
    servers:
      tray:
        builtin: scripted
        offers:
          tag_tray:
            description: Ties a tag to the tray.
            inputSchema:
              type: object
              properties:
                from: { type: string }
                class: { type: string }
                _hidden: { type: string }
    steps:
      - call: { tool: tray.tag_tray, args: { from: almond tray, class: bramble tray, _hidden: cobnut tray } }

arguments-with-punctuation:
  about: Arguments have a hyphen and a dot in their names, which JSON Schema and the model APIs allow.
  scenario:
    servers:
      rack:
        builtin: scripted
        offers:
          tag_rack:
            description: Ties a tag to the rack.
            inputSchema:
              type: object
              properties:
                best-before: { type: string }
                shelf.row: { type: string }
    steps:
      - call: { tool: rack.tag_rack, args: { best-before: almond rack, shelf.row: bramble rack } }

arguments-in-mixed-case:
  about: Two arguments differ only as `jarSize` and `jar_size` do. JSON Schema allows any name.
  scenario:
    servers:
      pail:
        builtin: scripted
        offers:
          tag_pail:
            description: Ties a tag to the pail.
            inputSchema:
              type: object
              properties:
                jarSize: { type: string }
                jar_size: { type: string }
    steps:
      - call: { tool: pail.tag_pail, args: { jarSize: almond pail, jar_size: bramble pail } }

falsy-values:
  about: Arguments are `false`, `0` and the empty text, each a value of its own in JSON.
  group: empty-values
  explains: [null-value]
  scenario:
    servers:
      lamp:
        builtin: scripted
        offers:
          set_lamp:
            description: Sets the lamp.
            inputSchema:
              type: object
              properties:
                lit: { type: boolean }
                wick: { type: integer }
                shade: { type: string }
    steps:
      - call: { tool: lamp.set_lamp, args: { lit: false, wick: 0, shade: "" } }

empty-containers:
  about: Arguments are an empty list and an empty object, each a value of its own in JSON.
  group: empty-values
  scenario:
    servers:
      hamper:
        builtin: scripted
        offers:
          pack_hamper:
            description: Packs the hamper.
            inputSchema:
              type: object
              properties:
                jars: { type: array, items: { type: string } }
                extras: { type: object, properties: { ribbon: { type: string } } }
    steps:
      - call: { tool: hamper.pack_hamper, args: { jars: [], extras: {} } }

null-value:
  about: A required argument is `null`, which its schema allows.
  scenario:
    servers:
      hook:
        builtin: scripted
        offers:
          hang_up:
            description: Hangs something on the hook, or clears it.
            inputSchema:
              type: object
              properties:
                item: { anyOf: [{ type: string }, { type: "null" }] }
              required: [item]
    steps:
      - call: { tool: hook.hang_up, args: { item: null } }

value-against-a-default:
  about: An argument is `false` where its default is `true`. A default applies only to what is left out.
  group: empty-values
  scenario:
    servers:
      vent:
        builtin: scripted
        offers:
          set_vent:
            description: Sets the vent.
            inputSchema:
              type: object
              properties:
                open: { type: boolean, default: true }
                turns: { type: integer, default: 3 }
    steps:
      - call: { tool: vent.set_vent, args: { open: false, turns: 0 } }

numbers:
  about: Arguments are a negative number, a small fraction and an integer past 32 bits, all plain JSON.
  scenario:
    servers:
      abacus:
        builtin: scripted
        offers:
          add_up:
            description: Adds the figures up.
            inputSchema:
              type: object
              properties:
                degrees: { type: number }
                share: { type: number }
                grains: { type: integer }
    steps:
      - call: { tool: abacus.add_up, args: { degrees: -18.5, share: 0.0000125, grains: 8589934597 } }

huge-integer:
  about: An argument is an integer past 2^53, which JSON allows. An agent may round it.
  scenario:
    servers:
      tally:
        builtin: scripted
        offers:
          set_tally:
            description: Sets the tally.
            inputSchema:
              type: object
              properties:
                serial: { type: integer }
    steps:
      - call: { tool: tally.set_tally, args: { serial: 9007199254740993 } }

text-like-a-number:
  about: A text argument looks like a number, as a postcode does. Its schema says that it is a text.
  group: text-like-json
  needs_mcp: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: "00417", body: "1e3" } }

text-like-a-literal:
  about: Text arguments are `true` and `null`. Their schema says that they are texts.
  group: text-like-json
  needs_mcp: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: "true", body: "null" } }

text-like-json:
  about: A text argument holds JSON, as the content of a file can. Its schema says that it is a text.
  group: text-like-json
  needs_mcp: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: '[1, 2]', body: '{"pears": 3}' } }

text-with-outer-space:
  about: A text argument begins and ends in white space, as the content of a file does.
  group: awkward-text
  needs_mcp: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: "  Indented label", body: "Ends in a blank line\n\n" } }

text-with-escapes:
  about: A text argument has quotes, backslashes and line breaks, as source code does.
  group: awkward-text
  needs_mcp: true
  scenario:
    steps:
      - call:
          tool: notes.save_note
          args: { title: 'C:\new\unit "old"', body: "first\r\n\tsecond \\n isn't a break" }

text-with-markup:
  about: A text argument has entities, tags, a fence and placeholders, as a document can.
  group: awkward-text
  needs_mcp: true
  scenario:
    steps:
      - call:
          tool: notes.save_note
          args: { title: 'Salt &amp; <b>pepper</b>', body: '```json {a,} ``` $HOME ${x} %s {0}' }

text-in-unicode:
  about: A text argument has accents, a combining mark, Arabic and an emoji. JSON is Unicode throughout.
  group: awkward-text
  explains: [text-with-line-separators, fragments]
  needs_mcp: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: "Jalapeño cafe\u0301 ﬁg", body: زعتر and 🌶️ from the market } }

text-with-line-separators:
  about: A text argument has Unicode's own line breaks, which JSON allows unescaped and which end no line of a stream.
  group: line-breaks
  needs_mcp: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: "Rue\u2028and hyssop", body: "Savory\u2029and\u0085woodruff" } }

large-argument:
  about: An argument is 70 kB of text, as a file to be written can be.
  needs_mcp: true
  scenario:
    steps:
      - call:
          tool: notes.save_note
          args:
            title: The whole inventory
            body: "{% for n in range(2300) %}Lid {{ n }} weighs {{ n * 7 + 3 }} grams. {% endfor %}That is all."

optional-argument-left-out:
  about: The model leaves out an argument that the schema does not require.
  group: optional-arguments
  needs_mcp: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: { title: Marzipan } }

no-arguments-to-give:
  about: The model gives `{}` to a tool whose parameters are all optional.
  group: optional-arguments
  needs_mcp: true
  scenario:
    steps:
      - call: { tool: notes.save_note, args: {} }

nested-values:
  about: An argument is a list of objects that hold lists, as its schema says.
  explains: [empty-containers, choice-of-objects, references, recursive-schema]
  scenario:
    servers:
      basket:
        builtin: scripted
        offers:
          fill_basket:
            description: Fills the basket.
            inputSchema:
              type: object
              properties:
                layers:
                  type: array
                  items:
                    type: object
                    properties:
                      fruit: { type: string, description: What the layer is of. }
                      counts: { type: array, items: { type: integer } }
    steps:
      - call:
          tool: basket.fill_basket
          args: { layers: [{ fruit: bullace, counts: [3, 0] }, { fruit: pippin, counts: [] }] }

free-form-object:
  about: An argument is an object with keys of its own, which `additionalProperties` allows.
  scenario:
    servers:
      slate:
        builtin: scripted
        offers:
          chalk_up:
            description: Writes prices on the slate.
            inputSchema:
              type: object
              properties:
                prices: { type: object, additionalProperties: { type: integer } }
    steps:
      - call: { tool: slate.chalk_up, args: { prices: { leeks: 4, swede: 2 } } }

unlisted-argument:
  about: An argument is not among the schema's properties, which `additionalProperties` allows.
  scenario:
    servers:
      ledger:
        builtin: scripted
        offers:
          enter_stock:
            description: Enters how much there is of anything.
            inputSchema: { type: object, properties: { day: { type: string } }, additionalProperties: true }
    steps:
      - call: { tool: ledger.enter_stock, args: { day: Monday, radishes: two bunches } }

definitions:
  about: A schema refers to its `$defs`, as those that Pydantic writes do.
  group: references
  scenario:
    servers:
      dresser:
        builtin: scripted
        offers:
          stow:
            description: Stows a dish.
            inputSchema:
              type: object
              properties:
                place: { $ref: "#/$defs/Place" }
              $defs:
                Place: { type: object, properties: { tier: { type: string, enum: [upper, nether], description: Which tier. } } }
    steps:
      - call: { tool: dresser.stow, args: { place: { tier: nether } } }

older-definitions:
  about: A schema refers to its `definitions`, as those of draft 7 do.
  group: references
  scenario:
    servers:
      bunker:
        builtin: scripted
        offers:
          shovel:
            description: Shovels fuel.
            inputSchema:
              $schema: "http://json-schema.org/draft-07/schema#"
              type: object
              properties:
                fuel: { $ref: "#/definitions/Fuel" }
              definitions: { Fuel: { type: string, enum: [anthracite, peat] } }
    steps:
      - call: { tool: bunker.shovel, args: { fuel: peat } }

recursive-schema:
  about: A schema refers to itself, as that of a tree does. An agent that inlines references must stop somewhere.
  after: definitions
  scenario:
    servers:
      nest:
        builtin: scripted
        offers:
          stack_bowls:
            description: Stacks bowls.
            inputSchema:
              type: object
              properties:
                bowl: { $ref: "#/$defs/Bowl" }
              $defs:
                Bowl: { type: object, properties: { colour: { type: string }, inside: { $ref: "#/$defs/Bowl" } } }
    steps:
      - call: { tool: nest.stack_bowls, args: { bowl: { colour: ochre, inside: { colour: teal } } } }

optional-by-choice:
  about: A property is a choice of a text and null with a description beside it, as Pydantic writes an optional one.
  group: choices
  scenario:
    servers:
      chest:
        builtin: scripted
        offers:
          search_chest:
            description: Searches the chest.
            inputSchema:
              type: object
              properties:
                drawer: { anyOf: [{ type: string }, { type: "null" }], default: null, description: The drawer to look in. }
    steps:
      - call: { tool: chest.search_chest, args: { drawer: bottom left } }

choice-of-objects:
  about: A property is one of two objects, which `oneOf` allows.
  group: choices
  scenario:
    servers:
      stove:
        builtin: scripted
        offers:
          cook:
            description: Cooks the dish.
            inputSchema:
              type: object
              properties:
                how:
                  oneOf:
                    - { type: object, properties: { boil: { type: integer } }, required: [boil] }
                    - { type: object, properties: { bake: { type: integer } }, required: [bake] }
    steps:
      - call: { tool: stove.cook, args: { how: { bake: 45 } } }

list-of-types:
  about: A property has a list of types, which JSON Schema allows.
  group: choices
  scenario:
    servers:
      scoop:
        builtin: scripted
        offers:
          scoop_out:
            description: Scoops meal out.
            inputSchema:
              type: object
              properties:
                amount: { type: [integer, string], description: Ounces or a word for them. }
    steps:
      - call: { tool: scoop.scoop_out, args: { amount: a handful } }

integer-choices:
  about: A property has an `enum` of integers, and another a `const`. JSON Schema allows both for any type.
  scenario:
    servers:
      dial:
        builtin: scripted
        offers:
          turn_dial:
            description: Turns the dial.
            inputSchema:
              type: object
              properties:
                mark: { type: integer, enum: [1, 2, 3] }
                unit: { type: string, const: gas }
    steps:
      - call: { tool: dial.turn_dial, args: { mark: 2, unit: gas } }

property-without-a-type:
  about: A property has no `type`, which in JSON Schema allows any value.
  scenario:
    servers:
      drawer:
        builtin: scripted
        offers:
          put_away:
            description: Puts anything away.
            inputSchema:
              type: object
              properties:
                thing: { description: Whatever is to be put away. }
    steps:
      - call: { tool: drawer.put_away, args: { thing: a ball of twine } }

formats-and-bounds:
  about: Properties have a format, a pattern and bounds, and the values fit them.
  scenario:
    servers:
      diary:
        builtin: scripted
        offers:
          book_delivery:
            description: Books a delivery.
            inputSchema:
              type: object
              properties:
                day: { type: string, format: date }
                at: { type: string, format: date-time }
                code: { type: string, pattern: "^[A-Z]{2}-[0-9]+$" }
                crates: { type: integer, minimum: 1, exclusiveMaximum: 10 }
    steps:
      - call:
          tool: diary.book_delivery
          args: { day: "2031-03-04", at: "2031-03-04T09:30:00Z", code: QX-71, crates: 9 }

schema-without-properties:
  about: "An input schema is only `type: object`, which MCP allows for a tool without parameters."
  scenario:
    servers:
      bell:
        builtin: scripted
        offers:
          ring_bell: { description: Rings the bell., inputSchema: { type: object } }
    steps:
      - call: { tool: bell.ring_bell }

no-description:
  about: A tool has no description, which MCP makes optional.
  scenario:
    servers:
      latch:
        builtin: scripted
        offers:
          lift_latch: {}
    steps:
      - call: { tool: latch.lift_latch }

description-of-several-lines:
  about: A tool's description has paragraphs, braces and Unicode, as a docstring does.
  scenario:
    servers:
      still:
        builtin: scripted
        offers:
          run_still:
            description: "Runs the still.\n\nNever above 78 °C. It returns {litres, proof}, or «nothing».\nWait for it to cool."
            inputSchema: { type: object, properties: {} }
    steps:
      - call: { tool: still.run_still }

title-and-annotations:
  about: A tool has a `title`, `annotations` and `_meta`, all optional members in MCP.
  scenario:
    servers:
      hatch:
        builtin: scripted
        offers:
          peer_in:
            title: Peer in
            description: Peers through the hatch.
            annotations: { readOnlyHint: true, openWorldHint: false }
            _meta: { maker: the joiner }
    steps:
      - call: { tool: hatch.peer_in }

reference-to-a-url:
  about: A property refers to a schema at a URL, which MCP says that a client must not fetch.
  risky: true
  optional: true
  scenario:
    servers:
      post:
        builtin: scripted
        offers:
          send_order:
            description: Sends an order.
            inputSchema:
              type: object
              properties:
                address: { $ref: "http://schemas.test/address.json" }
                note: { type: string }
    steps:
      - call: { tool: post.send_order, args: { note: Leave it in the porch } }

constrained-keys:
  about: An object's keys are limited by `propertyNames` with only a pattern, which JSON Schema allows and Zod writes.
  scenario:
    servers:
      daybook:
        builtin: scripted
        offers:
          enter_counts:
            description: Enters the stock in the daybook.
            inputSchema:
              type: object
              properties:
                stock: { type: object, propertyNames: { pattern: "^[a-z]+$" }, additionalProperties: { type: integer } }
    steps:
      - call: { tool: daybook.enter_counts, args: { stock: { quinces: 14 } } }

named-like-hosted-tools:
  about: Tools are named `tool_search` and `file_search`, as some that providers host are. MCP allows any name.
  optional: true
  scenario:
    servers:
      index:
        builtin: scripted
        offers:
          tool_search:
            description: Searches the shed for a tool.
            inputSchema: { type: object, properties: { wanted: { type: string } } }
          file_search:
            description: Searches the shed for a file.
            inputSchema: { type: object, properties: { wanted: { type: string } } }
    steps:
      - call: { tool: index.tool_search, args: { wanted: the smallest cheese iron } }
      - call: { tool: index.file_search, args: { wanted: the coarsest wood rasp } }
