// `npm run -s pulumi-path`
import { pulumiFolder } from "./pulumi-cli/install";

void pulumiFolder().then(console.log);
