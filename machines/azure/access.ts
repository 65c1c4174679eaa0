// A scale set's address in Azure, and the access token for it.
import { z } from "zod";
import { parseJson } from "../../core/basics/formats";
import { refuse } from "../../core/basics/problems";

export interface AzureAccess {
  /** The address of the cloud's Resource Manager. */
  readonly endpoint: string;
  readonly token: string;
}

/** Each cloud's older name for its Resource Manager, which a token may have as its audience. */
const SUCCESSORS: Readonly<Record<string, string>> = {
  "https://management.core.windows.net": "https://management.azure.com",
  "https://management.core.usgovcloudapi.net": "https://management.usgovcloudapi.net",
  "https://management.core.chinacloudapi.cn": "https://management.chinacloudapi.cn",
};

const claimsSchema = z.object({ aud: z.url({ protocol: /^https$/ }) });

const NO_CLOUD =
  "is required, because azure-native's token does not say which cloud it is for. The public cloud's is https://management.azure.com";

/** azure-native does not say which cloud it uses. Its token names the server that it is for, and is sent to no other. */
export function endpointOf(token: string): string {
  const claims = claimsSchema.safeParse(parseJson(Buffer.from(token.split(".")[1] ?? "", "base64url").toString())).data;
  const { origin } = new URL(claims?.aud ?? refuse(NO_CLOUD, ["rollout", "endpoint"]));
  return SUCCESSORS[origin] ?? origin;
}
