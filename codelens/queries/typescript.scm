; Also for TSX and JavaScript, which the tsx grammar parses.
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @method
(class_declaration name: (_) @name) @type
(abstract_class_declaration name: (_) @name) @type
(interface_declaration name: (_) @name) @type
(enum_declaration name: (_) @name) @type
(type_alias_declaration name: (_) @name value: (object_type)) @type

; A function or class as a value has the name that it is given, else its own.
(function_expression name: (_) @name) @function
(generator_function name: (_) @name) @function
(class name: (_) @name) @type

(variable_declarator name: (identifier) @name value: [(arrow_function) (function_expression) (generator_function)]) @function
(variable_declarator name: (identifier) @name value: (class)) @type
(public_field_definition name: (_) @name value: [(arrow_function) (function_expression) (generator_function)]) @method
(pair key: (_) @name value: [(arrow_function) (function_expression) (generator_function)]) @member
(object (method_definition name: (_) @name) @member)
(assignment_expression
  left: [(identifier) (member_expression) (subscript_expression)] @name
  right: [(arrow_function) (function_expression) (generator_function)]) @function
(assignment_expression left: [(identifier) (member_expression) (subscript_expression)] @name right: (class)) @type

; const Button = memo((props) => …)
(variable_declarator
  name: (identifier) @name
  value: (call_expression
    function: (_) @_wrapper
    arguments: (arguments . [(arrow_function) (function_expression)]))
  (#any-of? @_wrapper "memo" "forwardRef" "useCallback" "React.memo" "React.forwardRef" "React.useCallback")) @function

["export" "default" "declare" "const" "let" "var" (decorator)] @lead
