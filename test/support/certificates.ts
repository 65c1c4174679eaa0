import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { read, scratch } from "./files";

/** A self-signed certificate for loopback, which is also its own CA. */
export function selfSigned(address = "127.0.0.1") {
  const folder = scratch();
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -days 2 -subj /CN=test";
  execFileSync("openssl", [...request.split(" "), "-addext", `subjectAltName=IP:${address}`], {
    cwd: folder,
    stdio: "pipe",
  });
  return { key: read(folder, "key"), cert: read(folder, "cert"), certFile: join(folder, "cert") };
}
