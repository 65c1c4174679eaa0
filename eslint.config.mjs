import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

/** Holds a folder to the imports that docs/architecture.md allows it. */
function mayNotImport(files, ...patterns) {
  const message = "See the table in docs/architecture.md.";
  return {
    files,
    rules: {
      "@typescript-eslint/no-restricted-imports": [
        "error",
        { patterns: patterns.map((pattern) => ({ message, ...(pattern.regex ? pattern : { regex: pattern }) })) },
      ],
    },
  };
}

const typesOnly = (regex) => ({ regex, allowTypeImports: true });

export default defineConfig(
  { ignores: ["dist", "node", "applier/text.ts"] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    rules: {
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      "max-lines": ["error", 400],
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
    // One loads optional peers on demand; the other's text is serialised into state.
    files: ["components/peers.ts", "components/flex/node-files.ts"],
    rules: {
      "@typescript-eslint/no-require-imports": "off",
      "@typescript-eslint/no-unsafe-call": "off",
      "@typescript-eslint/no-unsafe-member-access": "off",
      "@typescript-eslint/no-unsafe-return": "off",
    },
  },
  mayNotImport(["core/**"], "^@pulumi/", "^ssh2", "/(providers|components|cli)(/|$)"),
  mayNotImport(["providers/**"], typesOnly("^@pulumi/"), "/(applier|components|cli)(/|$)"),
  mayNotImport(["components/**"], typesOnly("^@pulumi/(?!pulumi$)"), "/(applier|cli)(/|$)"),
  mayNotImport(["cli/**"], "^@pulumi/", "^ssh2", "/(applier|components)(/|$)", "/providers(?!/transports/local$)"),
  mayNotImport(["bench/**"], "^\\.\\./(?!scripts/pulumi-cli/)"),
  mayNotImport(["examples/**"], "^\\.\\./"),
);
