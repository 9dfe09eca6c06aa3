(method name: (_) @name) @function
(singleton_method name: (_) @name) @method
(class name: (_) @name) @type
(module name: (_) @name) @type

; private def name
(call method: (identifier) @lead arguments: (argument_list . [(method) (singleton_method)]))
