// What Pulumi reaches the API server through, so that a test can see each request, and cut the way at one of them.
import { once } from "node:events";
import { createServer, request } from "node:https";
import type { AddressInfo } from "node:net";

export class Gateway {
  /** Each as "METHOD path". */
  readonly requests: string[] = [];
  /** While this holds, every connection is reset. */
  isDown = false;
  /** Called with each request and its body, before it is passed on. */
  onRequest: (line: string, body: string) => unknown = () => undefined;
  private readonly server;

  constructor(
    private readonly upstream: URL,
    cert: string,
    key: string,
  ) {
    this.server = createServer({ cert, key }, async (incoming, answer) => {
      const { method, url: path, headers } = incoming;
      const body = Buffer.concat(await incoming.toArray().catch(() => []));
      this.requests.push(`${method} ${path}`);
      if (!this.isDown) await this.onRequest(`${method} ${path}`, body.toString());
      if (this.isDown) return incoming.socket.destroy();
      request(new URL(path!, upstream), { method, headers, ca: cert }, (reply) =>
        reply.pipe(answer.writeHead(reply.statusCode!, reply.headers)),
      )
        .on("error", () => incoming.socket.destroy())
        .end(body);
    });
  }

  async listen() {
    await once(this.server.listen(0, this.upstream.hostname), "listening");
    return this;
  }

  get url() {
    return `https://${this.upstream.hostname}:${(this.server.address() as AddressInfo).port}`;
  }

  /** Lets every request pass again. */
  reset() {
    this.isDown = false;
    this.onRequest = () => undefined;
  }

  close() {
    this.server.close().closeAllConnections();
  }
}
