(function_definition name: (_) @name) @function
(method_declaration name: (_) @name body: (_)) @method
(assignment_expression left: (variable_name) @name right: [(anonymous_function) (arrow_function)]) @function
(class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(trait_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
