import js from "@eslint/js";
import globals from "globals";

const linkable = 'adaptviz/figures/web/__init__.py links only `import { a, b } from "./file.js"`, `export function` and `export const`.';
const unlinkable = [
  "ImportDefaultSpecifier",
  "ImportNamespaceSpecifier",
  "ImportExpression",
  "ImportDeclaration[source.value!=/^[.]/]",
  "ExportAllDeclaration",
  "ExportSpecifier",
  "ExportNamedDeclaration > ClassDeclaration",
  "ExportNamedDeclaration > VariableDeclaration[kind!=const]",
  "ExportNamedDeclaration > VariableDeclaration > VariableDeclarator[id.type!=Identifier]",
];

export default [
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: "Users' text must stay text: use `el`." }))],
      "no-restricted-syntax": ["error", ...unlinkable.map((selector) => ({ selector, message: linkable }))],
    },
  },
];
