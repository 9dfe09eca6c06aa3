;;; lsp-opencode.el --- opencode-lsp as an add-on server of lsp-mode  -*- lexical-binding: t -*-

;;; Commentary:

;; For lsp-mode.  With Eglot, use opencode-lsp.el instead.

;;; Code:

(require 'lsp-mode)

(defun lsp-opencode--show-document (workspace params)
  "Show what PARAMS name, and share a file that has no server with WORKSPACE.
Answers and conversations lie outside the project, so `lsp' would ask for
their root and start another server."
  (let ((uri (lsp-get params :uri))
        (start (lsp-get (lsp-get params :selection) :start)))
    (if (lsp-get params :external)
        (browse-url uri)
      (with-current-buffer (let ((markdown-mode-hook (remq 'lsp (remq 'lsp-deferred (bound-and-true-p markdown-mode-hook)))))
                             (find-file-noselect (lsp--uri-to-path uri)))
        (unless (or lsp-mode lsp--buffer-deferred)
          (setq lsp--buffer-workspaces (list workspace))
          (lsp--open-in-workspace workspace)
          (lsp-mode 1))
        (when-let* ((window (display-buffer (current-buffer))))
          (when start
            (set-window-point window (lsp--position-to-point start)))
          (when (lsp-get params :takeFocus)
            (select-window window)))))
    (list :success t)))

(defun lsp-opencode--run (action)
  "Run the command of ACTION without waiting for the server's reply.
When lsp-mode waits for one, it drops the messages that arrive right behind it."
  (with-lsp-workspace (seq-find (lambda (workspace) (eq (lsp--workspace-server-id workspace) 'opencode-lsp))
                                (lsp-workspaces))
    (lsp-request-async "workspace/executeCommand"
                       (list :command (lsp-get action :command) :arguments (lsp-get action :arguments))
                       #'ignore)))

(defun lsp-opencode--claim-commands (workspace)
  "Have `lsp-opencode--run' run each command of WORKSPACE's server."
  (seq-doseq (name (lsp-get (lsp-get (lsp--workspace-server-capabilities workspace) :executeCommandProvider) :commands))
    (puthash name #'lsp-opencode--run (lsp--client-action-handlers (lsp--workspace-client workspace)))))

(add-to-list 'lsp-language-id-configuration '(diff-mode . "diff") t)

(lsp-register-client
 (make-lsp-client
  :server-id 'opencode-lsp
  :new-connection (lsp-stdio-connection "opencode-lsp")
  :activation-fn (lambda (_file _mode) (derived-mode-p 'prog-mode 'markdown-mode))
  :add-on? t
  :request-handlers (lsp-ht ("window/showDocument" #'lsp-opencode--show-document))
  :initialized-fn #'lsp-opencode--claim-commands
  :custom-capabilities '((experimental . ((opencodeLsp . ["showDocument"]))))))

(provide 'lsp-opencode)
;;; lsp-opencode.el ends here
