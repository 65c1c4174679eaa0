import assert from "node:assert/strict";
import { ESLint } from "eslint";
import ts from "typescript-eslint";
import { TOP } from "../support/files";

describe("the lint rule for imports", () => {
  const eslint = new ESLint({ cwd: TOP, overrideConfig: ts.configs.disableTypeChecked });
  const isRefused = async (filePath: string, source: string) => {
    const [{ messages }] = await eslint.lintText(`export * from "${source}";\n`, { filePath });
    assert.ok(
      messages.every(({ message }) => message.includes("docs/architecture.md")),
      JSON.stringify(messages),
    );
    return messages.length > 0;
  };

  it("refuses an import that runs upwards or sideways, inside core too", async () => {
    for (const [file, source] of [
      ["core/plan/a.ts", "../compile/compile"],
      ["core/plan/a.ts", "../../core/spec/schema"],
      ["core/basics/a.ts", ".."],
      ["core/new-folder/a.ts", "../plan/plan"],
      ["core/compile/provisioners/a.ts", "../../preview/show"],
      ["machines/a.ts", "../providers/state"],
      ["machines/a.ts", "@pulumi/pulumi"],
      ["cli/commands/a.ts", "../../components/inputs"],
    ])
      assert.ok(await isRefused(file, source), `${file} imports ${source}`);
  });

  it("allows one that runs downwards", async () => assert.ok(!(await isRefused("core/compile/a.ts", "../plan/plan"))));
});
