const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
    js.configs.recommended,
    {rules: {"eqeqeq": "error", "no-var": "error", "prefer-const": "error"}},
    {ignores: ["src/**"], languageOptions: {globals: {...globals.node, ...globals.browser}}},
    {
        // The page's scripts share one scope. ESLint sees one at a time, so tsc checks the names.
        files: ["src/**"],
        languageOptions: {sourceType: "script"},
        rules: {"no-undef": "off", "no-unused-vars": ["error", {vars: "local"}]},
    },
    {files: ["tests/e2e/*.js"], languageOptions: {sourceType: "script"}},
];
