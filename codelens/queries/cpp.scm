(function_definition
  declarator: [
    (function_declarator declarator: (_) @name)
    (_ (function_declarator declarator: (_) @name))
    (pointer_declarator (_ (function_declarator declarator: (_) @name)))
    (operator_cast type: (_) @name)
  ]
  body: (_)) @function

(class_specifier name: (_) @name body: (_)) @type
(struct_specifier name: (_) @name body: (_)) @type
(union_specifier name: (_) @name body: (_)) @type
(enum_specifier name: (_) @name body: (_)) @type
(type_definition type: (_ body: (_)) declarator: (type_identifier) @name) @type

["template" "friend" (template_parameter_list) (requires_clause)] @lead
