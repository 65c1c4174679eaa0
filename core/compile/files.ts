// The spec's own files.
import { collect } from "../basics/problems";
import type { Problem } from "../basics/problems";
import { PlanBudget } from "../plan/conflicts";
import { checkContent } from "../spec/files";
import type { ContributedFile, Contributor } from "./contributor";
import { readContent } from "./sources";

export const files: Contributor = {
  reads: ["files"],
  contribute(spec, sources) {
    const problems: Problem[] = [];
    const budget = new PlanBudget();
    const contributed = spec.files.map((file, index): ContributedFile => {
      const read = (): Buffer => budget.spend(checkContent(readContent(file, sources)));
      // A file that cannot be read still has a path that may clash.
      const content = (budget.isSpent ? undefined : collect(problems, ["files", index], read)) ?? Buffer.alloc(0);
      const mode = file.permissions ?? (file.secret ? "0600" : "0644");
      const kind = file.secret ? "secret-file" : "file";
      return { file: { path: file.path, mode, kind, content }, field: ["files", index, "path"] };
    });
    return { files: contributed, problems };
  },
};
