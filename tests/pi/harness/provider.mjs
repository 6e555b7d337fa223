// A scripted model on loopback that speaks Anthropic's API, and a judge beside it.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

export const say = (text, more) => ({ text, ...more });
export const call = (name, input, more) => ({ calls: [{ name, input }], ...more });
export const read = (path, more) => call("read", { path }, more);
export const bash = (command, more) => call("bash", { command }, more);

const partsOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));

class Request {
  constructor(body) {
    this.body = body;
    const parts = [{ role: "tool", content: body.tools }, { role: "system", content: body.system }, ...body.messages];
    this.blocks = parts.flatMap(({ role, content }) => partsOf(content).map((block) => ({ role, ...block })));
    this.wire = this.blocks.map((block) => JSON.stringify({ ...block, cache_control: undefined }));
    this.results = this.blocks
      .filter((block) => block.type === "tool_result")
      .map((block) =>
        partsOf(block.content)
          .map((part) => part.text ?? "")
          .join("\n"),
      );
    this.said = this.blocks
      .filter((block) => block.role === "user" && block.text)
      .map((block) => block.text)
      .join("\n");
    this.text = [this.said, ...this.results].join("\n");
  }

  get lastResult() {
    return this.results.at(-1);
  }

  /** How many leading blocks are byte for byte those of another request. */
  shared(other) {
    const differs = other.wire.findIndex((block, index) => block !== this.wire[index]);
    return differs < 0 ? other.wire.length : differs;
  }

  extends(other) {
    return this.shared(other) === other.wire.length;
  }

  tokens(blocks = this.wire.length) {
    return Math.ceil(this.wire.slice(0, blocks).join("").length / 3.5);
  }
}

export class Provider {
  requests = [];
  summaries = [];
  warmings = [];
  questions = [];
  /** Each step is an answer, or a function from the request to one. */
  steps = [];
  summarise = () => say("## Goal\nA written summary.");
  judge = () => 0.9;
  /** May give an error that refuses a request. */
  vet = () => undefined;
  #ids = 0;
  #server = createServer((request, response) =>
    this.#serve(request, response).catch((error) => response.writeHead(400).end(error.stack)),
  );

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    return this;
  }

  stop() {
    this.#server.closeAllConnections();
    this.#server.close();
  }

  get last() {
    return this.requests.at(-1);
  }

  /** The indices of the requests that did not extend the one before. */
  get rewrites() {
    return this.requests.flatMap((request, index) =>
      index > 0 && !request.extends(this.requests[index - 1]) ? [index] : [],
    );
  }

  async #serve(http, response) {
    const body = await json(http);
    if (http.url.endsWith("/systemone")) return this.#classify(body, response);
    const request = new Request(body);
    const previous = this.last;
    const kind = body.max_tokens <= 16 ? this.warmings : body.tools ? this.requests : this.summaries;
    kind.push(request);
    const refusal = this.vet(request);
    const step = refusal
      ? { error: refusal }
      : kind === this.requests
        ? this.steps.shift()
        : kind === this.summaries
          ? this.summarise
          : undefined;
    const answer = (typeof step === "function" ? await step(request) : step) ?? say("Done.");
    if (answer.error) {
      const error = { type: "error", error: { type: "invalid_request_error", message: answer.error } };
      return response.writeHead(400, { "content-type": "application/json" }).end(JSON.stringify(error));
    }
    const total = answer.tokens ?? request.tokens();
    const cached =
      previous && kind !== this.summaries && !answer.cold
        ? Math.min(total, request.tokens(request.shared(previous)))
        : 0;
    const usage = {
      input_tokens: 0,
      output_tokens: 20,
      cache_read_input_tokens: cached,
      cache_creation_input_tokens: total - cached,
    };
    response.writeHead(200, { "content-type": "text/event-stream" }).end(this.#events(answer, usage));
  }

  async #classify(body, response) {
    this.questions.push(body);
    const answers = {};
    for (const id of Object.keys(body.questions))
      answers[id] = { type: "noul", noul: await this.judge(body.state.outputs[id]) };
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ answers, usage: { input_tokens: 900, output_tokens: 9 } }));
  }

  #events({ thinking, text, calls = [], stop }, usage) {
    const content = [
      thinking && [
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking },
        { type: "signature_delta", signature: `signed-${this.requests.length - 1}` },
      ],
      text && [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ],
      ...calls.map(({ name, input, id }) => [
        { type: "tool_use", id: id ?? `call_${++this.#ids}`, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(input) },
      ]),
    ].filter(Boolean);
    const events = [
      { type: "message_start", message: { id: "msg", role: "assistant", content: [], usage } },
      ...content.flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason: stop ?? (calls.length ? "tool_use" : "end_turn") }, usage },
      { type: "message_stop" },
    ];
    return events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
  }
}
