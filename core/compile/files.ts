// The spec's own files.
import { collect } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { PlanBudget } from "../plan/conflicts";
import type { PlanFile } from "../plan/plan";
import { checkContent } from "../spec/files";
import { combine } from "./contributor";
import type { Contributor } from "./contributor";
import { contributeOnChange } from "./on-change";
import { findUnread } from "./setups";
import { readContent } from "./sources";

export const files: Contributor = {
  reads: ["files"],
  contribute(spec, sources) {
    const problems: Problem[] = [];
    const budget = new PlanBudget();
    const parts = spec.files.map((file, index) => {
      const { path, permissions, secret, owner, onChange = {} } = file;
      const field = ["files", index];
      const read = (): Buffer => budget.spend(checkContent(readContent(file, sources)));
      // A file that cannot be read still has a path that may clash.
      const content = (budget.isSpent ? undefined : collect(problems, field, read)) ?? Buffer.alloc(0);
      const mode = permissions ?? (secret ? "0600" : "0644");
      // Content from a Pulumi secret is given its default mode outright, so that counts as a default too.
      const hasDefaultMode = mode === "0644" && (!permissions || secret);
      const planned: PlanFile = { path, mode, hasDefaultMode, owner, kind: secret ? "secret-file" : "file", content };
      return combine([
        { files: [{ file: planned, field: [...field, "path"] }], warnings: findUnread(path, [...field, "path"]) },
        contributeOnChange(onChange, { name: path, field, paths: [path] }, spec),
      ]);
    });
    return combine([...parts, { problems }]);
  },
};
