(function_declaration name: (_) @name (function_body)) @function
(secondary_constructor "constructor" @name) @method
(class_declaration name: (_) @name) @type
(object_declaration name: (_) @name) @type
