import { dirname, relative, resolve } from "node:path";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

/** Which of our folders each may import, besides itself. docs/architecture.md has the same table. */
const CORE = [
  "basics",
  "input",
  "plan",
  "spec",
  "hotfix",
  "compile",
  "preview",
  "custom-data",
  "cluster",
  "node",
  "rollout",
];
const inCore = (...names) => names.map((name) => `core/${name}`);
const MAY_IMPORT = {
  "core/basics": [],
  "core/input": inCore("basics"),
  "core/plan": ["applier", ...inCore("basics")],
  "core/spec": inCore("basics", "input"),
  "core/cluster": inCore("basics", "input", "spec"),
  "core/hotfix": inCore("basics", "input", "plan", "spec"),
  "core/compile": ["applier", ...inCore("basics", "input", "plan", "spec", "hotfix")],
  "core/custom-data": ["applier", ...inCore("basics", "input", "plan", "spec", "compile")],
  "core/node": inCore("basics", "input", "plan", "spec", "compile", "rollout"),
  "core/rollout": inCore("basics", "input", "spec"),
  "core/preview": inCore("basics", "input", "plan", "spec", "compile", "custom-data", "node"),
  machines: ["applier", ...inCore(...CORE)],
  cluster: inCore(...CORE),
  rollout: ["machines", "cluster", ...inCore(...CORE)],
  providers: ["rollout", "machines", "cluster", ...inCore(...CORE)],
  components: ["providers", ...inCore(...CORE)],
  cli: ["machines", "cluster", ...inCore(...CORE)],
};

function restrictImports(files, ...patterns) {
  const message = "See the table in docs/architecture.md.";
  const rule = [
    "error",
    { patterns: patterns.map((pattern) => ({ message, ...(pattern.regex ? pattern : { regex: pattern }) })) },
  ];
  return { files, rules: { "@typescript-eslint/no-restricted-imports": rule } };
}

const typesOnly = (regex) => ({ regex, allowTypeImports: true });

/** A path is resolved before it is judged, so no spelling of it gets past the table. */
const oneWay = {
  meta: { schema: [] },
  create(context) {
    const folderOf = (file) =>
      Object.keys(MAY_IMPORT)
        .concat("applier")
        .find((name) => `${relative(context.cwd, file)}/`.startsWith(`${name}/`));
    const from = folderOf(context.filename);
    const check = ({ source }) => {
      if (!source?.value.startsWith(".")) return;
      const to = folderOf(resolve(dirname(context.filename), source.value));
      if (to !== from && !MAY_IMPORT[from]?.includes(to))
        context.report({
          node: source,
          message: `${from} may not import this. See the table in docs/architecture.md.`,
        });
    };
    return { "ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration": check };
  },
};

export default defineConfig(
  { ignores: ["dist", "node", "applier/text.ts"] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    rules: {
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      "max-lines": ["error", 400],
      "no-duplicate-imports": ["error", { allowSeparateTypeImports: true }],
    },
  },
  {
    files: ["**/*.ts"],
    ignores: ["test/**"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      "@typescript-eslint/consistent-type-assertions": ["error", { assertionStyle: "never" }],
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
      "@typescript-eslint/no-confusing-void-expression": "off",
      "@typescript-eslint/no-empty-object-type": ["error", { allowInterfaces: "with-single-extends" }],
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/switch-exhaustiveness-check": "error",
    },
  },
  {
    // The programs that earlier releases ran.
    files: ["test/fixtures/**/*.js"],
    languageOptions: { sourceType: "commonjs" },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  {
    // It loads optional peers on demand.
    files: ["components/peers.ts"],
    rules: {
      "@typescript-eslint/no-require-imports": "off",
      "@typescript-eslint/no-unsafe-return": "off",
    },
  },
  {
    // A user's own dynamic provider turns V8's debugger on. On Node 20 a throw in an async function then searches the
    // Outputs that wait for it, along every path, and the program hangs. A throw in a callback does not.
    files: ["components/**/*.ts"],
    // This one refuses nothing.
    ignores: ["components/inputs.ts"],
    rules: {
      "no-restricted-syntax": [
        "error",
        { selector: ":function[async=true]", message: "An error in an async function hangs Pulumi here; use `then`." },
      ],
    },
  },
  {
    // The Kubernetes client declares its objects as classes, but takes and serialises plain ones.
    files: ["cluster/*.ts", "rollout/*.ts"],
    rules: { "@typescript-eslint/no-unsafe-class-instance-assignment": "off" },
  },
  {
    files: ["{core/*,machines,cluster,rollout,providers,components,cli}/**/*.ts"],
    plugins: { layout: { rules: { "one-way": oneWay } } },
    rules: { "layout/one-way": "error" },
  },
  restrictImports(["core/**", "cli/**"], "^@pulumi/", "^ssh2"),
  restrictImports(["machines/**", "cluster/**", "rollout/**"], "^@pulumi/", typesOnly("^@(kubernetes|azure)/")),
  { ...restrictImports(["providers/**"], typesOnly("^@pulumi/")), ignores: ["providers/engine.ts"] },
  restrictImports(["components/**"], typesOnly("^@pulumi/(?!pulumi$)")),
  restrictImports(["bench/**"], "^\\.\\./(?!scripts/pulumi-cli/)"),
  restrictImports(["examples/**"], "^\\.\\./"),
);
