import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { selfSigned } from "./certificates";
import { atEnd } from "./cleanup";
import { exists } from "./files";

export type Mood = "up" | "down" | "slow" | "wrong";

/** Serves a folder over HTTPS, well or badly. */
export async function staticHost(folder: string, address = "127.0.0.1") {
  const { key, cert, certFile } = selfSigned(address);
  const host = { url: "", cert, certFile, requests: [] as string[], mood: (_path: string): Mood => "up" };
  const server = createServer({ key, cert }, (request, response) => {
    const [path] = request.url!.split("?");
    host.requests.push(request.url!);
    const mood = host.mood(path);
    if (mood === "down") request.socket.destroy();
    else if (mood === "slow") response.write("#");
    else if (!exists(folder, path)) response.writeHead(404).end();
    else if (mood === "wrong") response.end(readFileSync(folder + path, "utf8").replace("echo", "evil"));
    else response.end(readFileSync(folder + path));
  });
  await once(server.listen(0, address), "listening");
  atEnd(() => server.close().closeAllConnections());
  host.url = `https://${address}:${server.address().port}`;
  return host;
}
