// A registry that serves one image under any name, by the pull half of the OCI distribution API.
import { once } from "node:events";
import { createServer } from "node:https";
import { sha256 } from "../../core/basics/bytes";
import { selfSigned } from "../support/certificates";
import { atEnd } from "../support/cleanup";
import { busyboxImage } from "./cluster";

export async function registry(address: string) {
  const blobs = new Map();
  const add = (type: string, content: Buffer) => {
    const descriptor = {
      mediaType: `application/vnd.oci.image.${type}`,
      digest: `sha256:${sha256(content)}`,
      size: content.length,
    };
    blobs.set(descriptor.digest, { ...descriptor, content });
    return descriptor;
  };
  const { layer, config } = busyboxImage();
  // Another label makes it another image than the one that the guest has already.
  const ownConfig = Buffer.from(JSON.stringify({ ...JSON.parse(config.toString()), author: "the mirror" }));
  const manifest = { schemaVersion: 2, config: add("config.v1+json", ownConfig), layers: [add("layer.v1.tar", layer)] };
  const top = add("manifest.v1+json", Buffer.from(JSON.stringify(manifest)));

  const { key, cert } = selfSigned(address);
  const requests: string[] = [];
  const server = createServer({ key, cert }, (request, response) => {
    requests.push(request.url!);
    const { mediaType, digest, size, content } = blobs.get(/sha256:\w+/.exec(request.url!)?.[0] ?? top.digest);
    response
      .writeHead(200, { "Content-Type": mediaType, "Content-Length": size, "Docker-Content-Digest": digest })
      .end(content);
  });
  await once(server.listen(0, address), "listening");
  atEnd(() => server.close().closeAllConnections());
  return { url: `https://${address}:${server.address().port}`, cert, requests };
}
