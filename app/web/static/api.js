// Swagger UI goes from its title to headings of the third level. A screen reader needs one between.
const withHeading =
  (Routes, { React: { createElement } }) =>
  (props) =>
    createElement("div", null, createElement("h2", null, "Routes"), createElement(Routes, props));

// The validator badge would send the schema's address to another host.
SwaggerUIBundle({
  url: "/openapi.json",
  dom_id: "#api",
  validatorUrl: null,
  plugins: [() => ({ wrapComponents: { operations: withHeading } })],
});
