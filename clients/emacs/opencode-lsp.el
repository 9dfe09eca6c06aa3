;;; opencode-lsp.el --- OpenCode through Eglot, beside your language server  -*- lexical-binding: t -*-

;; Version: 0.1.0
;; Package-Requires: ((emacs "30.1"))
;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Eglot gives each buffer one server.  This starts opencode-lsp as an Eglot
;; server that manages no buffer, so the real one keeps them all, and sends it
;; the text of the project's buffers separately.
;;
;;   (keymap-global-set "C-c o" #'opencode-lsp)

;;; Code:

(require 'diff-mode)
(require 'eglot)
(require 'flymake)
(require 'map)

(defgroup opencode-lsp nil "OpenCode through Eglot." :group 'eglot)

(defcustom opencode-lsp-command '("opencode-lsp")
  "The server's program and arguments."
  :type '(repeat string))

(defcustom opencode-lsp-settings nil
  "The server's settings, such as (:edits \"review\")."
  :type 'plist)

(defclass opencode-lsp-server (eglot-lsp-server)
  ((sent :initform (make-hash-table :test 'equal)
         :documentation "For each open URI, the version that the server has.")
   (followed :initform nil
             :documentation "Non-nil while OpenCode's terminal follows the selection.")))

(defvar opencode-lsp--servers nil "An alist from each project's root to its server.")
(defvar opencode-lsp--timer nil "The idle timer that sends changes.")
(defvar-local opencode-lsp--owner nil "The server that opened this file from outside its project.")

;;;; Starting

(cl-defmethod eglot-client-capabilities ((_ opencode-lsp-server))
  "Only what this file handles."
  '( :general (:positionEncodings ["utf-32"])
     :workspace (:applyEdit t :workspaceEdit (:documentChanges t))
     :textDocument (:inlineCompletion (:dynamicRegistration :json-false))
     :window (:showDocument (:support t))
     :experimental (:opencodeLsp ["ask" "follow" "page" "status" "marks"])))

(cl-defmethod eglot-initialization-options ((_ opencode-lsp-server))
  "The value of `opencode-lsp-settings'."
  (or opencode-lsp-settings (make-hash-table)))

(cl-defmethod eglot-handle-request :around ((_ opencode-lsp-server) _method &key &allow-other-keys)
  "Keep a file that a request opens from being managed by this server."
  (let ((eglot--cached-server nil))
    (cl-call-next-method)))

(defun opencode-lsp--server ()
  "Return the current buffer's server, started if need be."
  (when (file-remote-p default-directory)
    (user-error "OpenCode works on local files only"))
  (let* ((project (or (project-current) (cons 'transient default-directory)))
         (root (file-truename (project-root project))))
    (or (seq-find (lambda (server) (and server (jsonrpc-running-p server)))
                  (list opencode-lsp--owner (cdr (assoc root opencode-lsp--servers))))
        (let* ((eglot-sync-connect t)
               (eglot-autoreconnect nil)
               (server (eglot '(opencode-lsp--no-mode) project 'opencode-lsp-server opencode-lsp-command '(""))))
          (unless opencode-lsp--timer
            (setq opencode-lsp--timer (run-with-idle-timer 0.2 t #'opencode-lsp--sync)))
          (setf (alist-get root opencode-lsp--servers nil nil #'equal) server)))))

;;;; Text

(defun opencode-lsp--uri ()
  "Return the URI of the current buffer's file."
  (eglot-path-to-uri buffer-file-name))

(defun opencode-lsp--position (point)
  "Return POINT as an LSP position."
  (save-excursion
    (without-restriction
      (goto-char point)
      (list :line (1- (line-number-at-pos)) :character (- point (pos-bol))))))

(defun opencode-lsp--point (position)
  "Return the point at the LSP POSITION."
  (save-excursion
    (without-restriction
      (goto-char (point-min))
      (forward-line (plist-get position :line))
      (min (pos-eol) (+ (point) (plist-get position :character))))))

(defun opencode-lsp--range (beg end)
  "Return the LSP range from BEG to END."
  (list :start (opencode-lsp--position beg) :end (opencode-lsp--position end)))

(defun opencode-lsp--send-text (server uri)
  "Send the current buffer to SERVER as URI, unless it has this version."
  (let ((known (gethash uri (oref server sent)))
        (document (list :uri uri :version (buffer-chars-modified-tick))))
    (unless (eql known (buffer-chars-modified-tick))
      (puthash uri (buffer-chars-modified-tick) (oref server sent))
      (let ((text (without-restriction (buffer-substring-no-properties (point-min) (point-max))))
            (language (replace-regexp-in-string "\\(-ts\\)?-mode\\'" "" (symbol-name major-mode))))
        (if known
            (jsonrpc-notify server :textDocument/didChange `(:textDocument ,document :contentChanges [(:text ,text)]))
          (jsonrpc-notify server :textDocument/didOpen `(:textDocument (,@document :languageId ,language :text ,text))))))))

(defun opencode-lsp--send-selection (server)
  "Send SERVER the region, or else point, if a terminal follows it."
  (when (and (oref server followed) buffer-file-name (gethash (opencode-lsp--uri) (oref server sent)))
    (jsonrpc-notify server :opencode-lsp/selection
                    `( :textDocument (:uri ,(opencode-lsp--uri))
                       :range ,(if (use-region-p) (opencode-lsp--range (region-beginning) (region-end))
                                 (opencode-lsp--range (point) (point)))))))

(cl-defmethod eglot-handle-notification ((server opencode-lsp-server) (_ (eql opencode-lsp/follow)) &key on &allow-other-keys)
  "Send SERVER each selection from now on if ON, or else no more."
  (oset server followed (eq on t))
  (with-current-buffer (window-buffer) (opencode-lsp--sync)))

(defun opencode-lsp--sync ()
  "Tell each server which of its buffers were opened, changed or closed."
  (pcase-dolist (`(,root . ,server) opencode-lsp--servers)
    (when (jsonrpc-running-p server)
      (let (open)
        (dolist (buffer (buffer-list))
          (with-current-buffer buffer
            (when (and buffer-file-truename enable-multibyte-characters
                       (or (eq opencode-lsp--owner server)
                           (string-prefix-p root (expand-file-name buffer-file-truename))))
              (push (opencode-lsp--uri) open)
              (opencode-lsp--send-text server (car open)))))
        (dolist (uri (seq-difference (hash-table-keys (oref server sent)) open))
          (remhash uri (oref server sent))
          (jsonrpc-notify server :textDocument/didClose `(:textDocument (:uri ,uri)))))
      (when (eq (current-buffer) (window-buffer))
        (opencode-lsp--send-selection server)))))

(defun opencode-lsp--apply (edits)
  "Apply the LSP EDITS to the current buffer as one undo step of their own."
  (undo-boundary)
  (save-excursion
    (without-restriction
      (atomic-change-group
        ;; From the last, so that each leaves the others' places alone.
        (seq-doseq (edit (reverse (sort edits :key (lambda (it) (opencode-lsp--point (map-nested-elt it '(:range :start)))))))
          (let ((range (plist-get edit :range)))
            (goto-char (opencode-lsp--point (plist-get range :start)))
            (delete-region (point) (opencode-lsp--point (plist-get range :end)))
            (insert (plist-get edit :newText)))))))
  (undo-boundary))

(cl-defmethod eglot-handle-request ((_ opencode-lsp-server) (_ (eql workspace/applyEdit)) &key edit &allow-other-keys)
  "Apply EDIT to each file's buffer, if that has the text it was made for."
  (prog1 (catch 'stale
           (seq-doseq (change (plist-get edit :documentChanges))
             (let ((document (plist-get change :textDocument)))
               (with-current-buffer (find-file-noselect (eglot-uri-to-path (plist-get document :uri)) t)
                 (unless (if-let* ((version (plist-get document :version)))
                             (= version (buffer-chars-modified-tick))
                           (not (buffer-modified-p)))
                   (throw 'stale '(:applied :json-false)))
                 (opencode-lsp--apply (plist-get change :edits)))))
           '(:applied t))
    (opencode-lsp--sync)))

;;;; What the server shows

(defvar opencode-lsp--told nil "The latest message, which progress must not replace.")
(defvar opencode-lsp--activity "" "The latest progress.")
(defvar opencode-lsp--asker nil "The server whose question is on screen.")
(defvar opencode-lsp--answer-keys (make-sparse-keymap) "The keys that answer that question.")
(add-to-list 'minor-mode-map-alist (cons 'opencode-lsp--asker opencode-lsp--answer-keys))

(cl-defmethod eglot-handle-notification ((_ opencode-lsp-server) (_ (eql window/showMessage)) &key message &allow-other-keys)
  "Show MESSAGE in the echo area."
  (setq opencode-lsp--told (message "%s" message)))

(defun opencode-lsp--show-question (server id question options)
  "Show SERVER's QUESTION below the other windows, with a key for each of OPTIONS.
ID is the question's."
  (setq opencode-lsp--asker server)
  (setcdr opencode-lsp--answer-keys nil)
  (with-current-buffer (get-buffer-create "*OpenCode asks*")
    (special-mode)
    (visual-line-mode)
    (let ((inhibit-read-only t)
          (number 0))
      (erase-buffer)
      (insert question "\n")
      (seq-doseq (option (seq-take options 9))
        (let ((key (format "C-c %d" (cl-incf number)))
              (argument (list :id id :option number)))
          (keymap-set opencode-lsp--answer-keys key (lambda () (interactive) (opencode-lsp--execute server "answer" argument)))
          (insert (propertize key 'face 'help-key-binding) "  " option "\n")))
      (insert (substitute-command-keys "\\[opencode-lsp] answer  takes any answer"))
      (goto-char (point-min)))
    (display-buffer (current-buffer) '(display-buffer-in-side-window (side . bottom) (window-height . fit-window-to-buffer)))))

(cl-defmethod eglot-handle-notification ((server opencode-lsp-server) (_ (eql opencode-lsp/status))
                                         &key activity questions question questionId options suggestions &allow-other-keys)
  "Show SERVER's ACTIVITY in the echo area.
If there are QUESTIONS, show the QUESTION with QUESTIONID and its OPTIONS.
SUGGESTIONS says whether it gives those."
  (opencode-lsp--set-suggestions server suggestions)
  (cond ((> questions 0) (opencode-lsp--show-question server questionId question options))
        ((eq opencode-lsp--asker server)
         (setq opencode-lsp--asker nil)
         (kill-buffer (get-buffer-create "*OpenCode asks*"))))
  (unless (or (equal activity opencode-lsp--activity) (active-minibuffer-window)
              (and (current-message) (equal (current-message) opencode-lsp--told)))
    (let (message-log-max)
      (message "%s" (if (> questions 0) "OpenCode is waiting for your answer." activity))))
  (setq opencode-lsp--activity activity))

(cl-defmethod eglot-handle-notification ((_ opencode-lsp-server) (_ (eql textDocument/publishDiagnostics))
                                         &key uri diagnostics &allow-other-keys)
  "Show DIAGNOSTICS at the ends of their lines in URI.
Flymake stays the real server's."
  (when-let* ((buffer (find-buffer-visiting (eglot-uri-to-path uri))))
    (with-current-buffer buffer
      (without-restriction
        (remove-overlays nil nil 'opencode-lsp t)
        (seq-doseq (mark diagnostics)
          (save-excursion
            (goto-char (opencode-lsp--point (plist-get (plist-get mark :range) :start)))
            (let ((overlay (make-overlay (pos-bol) (pos-eol) nil nil t)))
              (overlay-put overlay 'opencode-lsp t)
              (overlay-put overlay 'after-string
                           (propertize (concat "  " (car (string-lines (plist-get mark :message)))) 'face 'shadow 'cursor t)))))))))

(defvar-keymap opencode-lsp-change-map
  :doc "The keys that work on a change or a proposal."
  "M-+" (lambda () (interactive) (opencode-lsp "keep"))
  "M-_" (lambda () (interactive) (opencode-lsp "revert")))

(defun opencode-lsp--draw (mark)
  "Show what MARK has removed or would add, and its comments."
  (cl-destructuring-bind (&key range lines removed added comments &allow-other-keys) mark
    (let* ((start (opencode-lsp--point (plist-get range :start)))
           (after (lambda (count) (save-excursion (goto-char start) (forward-line count) (point))))
           (own (make-overlay start (funcall after lines)))
           (keys (make-overlay (if (= start (point-max)) (funcall after -1) start) (funcall after (max lines 1)))))
      (overlay-put own 'face (if added 'diff-removed 'diff-added))
      (overlay-put own 'before-string (unless added (propertize removed 'face 'diff-removed)))
      (overlay-put own 'after-string
                   (concat (propertize (or added "") 'face 'diff-added)
                           (mapconcat (lambda (it) (propertize (format "| %s\n" (plist-get it :text)) 'face 'font-lock-comment-face)) comments)))
      (overlay-put keys 'keymap opencode-lsp-change-map)
      (dolist (overlay (list own keys))
        (overlay-put overlay 'opencode-lsp-hunk t)))))

(cl-defmethod eglot-handle-notification ((_ opencode-lsp-server) (_ (eql opencode-lsp/marks)) &key uri version marks &allow-other-keys)
  "Draw the hunks among MARKS in URI, if that still has their VERSION."
  (when-let* ((buffer (find-buffer-visiting (eglot-uri-to-path uri))))
    (with-current-buffer buffer
      (when (or (seq-empty-p marks) (eql version (buffer-chars-modified-tick)))
        (without-restriction
          (remove-overlays nil nil 'opencode-lsp-hunk t)
          (seq-do #'opencode-lsp--draw (seq-filter (lambda (it) (plist-get it :lines)) marks)))))))

(defvar-local opencode-lsp--conversation nil
  "The id of the conversation that this page comes from.")

(cl-defmethod eglot-handle-notification ((server opencode-lsp-server) (_ (eql opencode-lsp/page))
                                         &key id title text replace show conversation &allow-other-keys)
  "Add TEXT to SERVER's page ID, named TITLE.
REPLACE empties it first, and SHOW displays it.  A follow-up goes to CONVERSATION."
  (with-current-buffer (get-buffer-create (format "*OpenCode: %s (%s)*" title id))
    (unless (derived-mode-p 'special-mode)
      (special-mode)
      (visual-line-mode)
      (when (equal id "status")
        (use-local-map (define-keymap :parent special-mode-map "m" (lambda () (interactive) (opencode-lsp "mcp"))))
        (setq header-line-format "m: MCP servers…")))
    (setq opencode-lsp--owner server opencode-lsp--conversation conversation)
    (let ((inhibit-read-only t))
      (when (eq replace t) (erase-buffer))
      (save-excursion (goto-char (point-max)) (insert text)))
    (when (eq show t) (display-buffer (current-buffer)))))

(cl-defmethod eglot-handle-request ((_ opencode-lsp-server) (_ (eql opencode-lsp/ask))
                                    &key message options multiple freeText secret unprompted &allow-other-keys)
  "Ask MESSAGE with OPTIONS: MULTIPLE of them, or FREETEXT, which may be SECRET.
An UNPROMPTED question would take the keys being typed, so it is left
open in the server."
  (unless (eq unprompted t)
    (let ((prompt (concat message " "))
          (options (append options nil))
          (enable-recursive-minibuffers t)
          (inhibit-quit nil))
      (condition-case nil
          (vconcat (delete "" (cond ((eq secret t) (list (read-passwd prompt)))
                                    ((null options) (list (read-string prompt)))
                                    ((eq multiple t) (completing-read-multiple prompt options nil (not (eq freeText t))))
                                    (t (list (completing-read prompt options nil (not (eq freeText t))))))))
        (quit [])))))

(defun opencode-lsp--mark-saved (&rest _)
  "Mark the current buffer as unmodified."
  (restore-buffer-modified-p nil))

(defun opencode-lsp--keep-message ()
  "Write the current conversation, for the sake of an unsent message."
  (write-region nil nil buffer-file-name nil 'quiet))

(defun opencode-lsp--keep-messages ()
  "Write every conversation."
  (dolist (buffer (buffer-list))
    (with-current-buffer buffer
      (when (bound-and-true-p opencode-lsp-conversation-mode) (opencode-lsp--keep-message)))))

(define-minor-mode opencode-lsp-conversation-mode
  "A conversation.  OpenCode keeps the transcript, so it is never unsaved."
  :lighter " OpenCode"
  :keymap (define-keymap "C-c C-c" (lambda () (interactive) (opencode-lsp "send")))
  (auto-save-mode -1)
  (visual-line-mode)
  (setq-local create-lockfiles nil)
  (set-visited-file-modtime 0)
  (add-hook 'kill-buffer-hook #'opencode-lsp--keep-message nil t)
  (add-hook 'kill-emacs-hook #'opencode-lsp--keep-messages)
  (add-hook 'after-change-functions #'opencode-lsp--mark-saved nil t))

(cl-defmethod eglot-handle-request :before ((server opencode-lsp-server) (_ (eql window/showDocument)) &key uri external &allow-other-keys)
  "Give the buffer of URI to SERVER, as it may be outside the project.
An EXTERNAL one is a web page."
  (unless (eq external t)
    (with-current-buffer (find-file-noselect (eglot-uri-to-path uri) t)
      (setq opencode-lsp--owner server)
      (when (string-suffix-p ".opencode.md" uri)
        (opencode-lsp-conversation-mode)))
    (opencode-lsp--sync)))

;;;; Suggestions

(defvar opencode-lsp--suggesting nil "The servers that suggest as the user types.")
(defvar opencode-lsp--suggest-timer nil "The idle timer that asks them.")
(defvar opencode-lsp--sign "" "What the mode line says of suggestions.")

(defun opencode-lsp--set-suggestions (server status)
  "Follow the STATUS of SERVER's suggestions."
  (let ((sign (plist-get status :sign)))
    (setq opencode-lsp--sign (if (string-empty-p sign) "" (concat " " sign))
          opencode-lsp--suggesting (seq-filter #'jsonrpc-running-p (remq server opencode-lsp--suggesting))))
  (add-to-list 'mode-line-misc-info '(:eval opencode-lsp--sign) t)
  (force-mode-line-update t)
  (when (equal (plist-get status :mode) "auto")
    (push server opencode-lsp--suggesting))
  (when opencode-lsp--suggest-timer (cancel-timer opencode-lsp--suggest-timer))
  (setq opencode-lsp--suggest-timer
        (and opencode-lsp--suggesting (run-with-idle-timer 0.2 t #'opencode-lsp--suggest-unasked))))

(defun opencode-lsp--suggest-unasked ()
  "Ask for a suggestion if the current buffer's server gives them unasked."
  (when-let* ((buffer-file-name)
              (server (seq-find (lambda (it) (and (jsonrpc-running-p it) (gethash (opencode-lsp--uri) (oref it sent))))
                                opencode-lsp--suggesting)))
    (opencode-lsp--suggest server 2)))

(defun opencode-lsp--suggest (server trigger)
  "Ask SERVER for a suggestion at point, with LSP's kind of TRIGGER."
  (let* ((here (lambda () (list (window-buffer) (buffer-chars-modified-tick (window-buffer)) (window-point))))
         (asked (funcall here)))
    (opencode-lsp--sync)
    (jsonrpc-async-request
     server :textDocument/inlineCompletion
     `(:textDocument (:uri ,(opencode-lsp--uri)) :position ,(opencode-lsp--position (point)) :context (:triggerKind ,trigger))
     :timeout nil
     :success-fn (lambda (items)
                   (when (and (> (length items) 0) (equal asked (funcall here)))
                     (with-current-buffer (car asked) (opencode-lsp--show-suggestion (elt items 0))))))))

(defun opencode-lsp--show-suggestion (item)
  "Show ITEM at point until the next key, which takes it if it is TAB."
  (let* ((text (plist-get item :insertText))
         (ghost (make-overlay (point) (opencode-lsp--point (map-nested-elt item '(:range :end)))))
         (tick (buffer-chars-modified-tick))
         (end (overlay-end ghost))
         (take (lambda () (interactive)
                 (when (= tick (buffer-chars-modified-tick))
                   (delete-region (point) end)
                   (insert text)))))
    (remove-overlays (point) (point) 'opencode-lsp-suggestion t)
    (overlay-put ghost 'opencode-lsp-suggestion t)
    (overlay-put ghost 'display "")
    (overlay-put ghost 'before-string (propertize text 'face 'shadow 'cursor t))
    (set-transient-map (define-keymap "TAB" take "<tab>" take) nil (lambda () (delete-overlay ghost)))))

;;;###autoload
(defun opencode-lsp-suggest ()
  "Ask for a suggestion at point.  TAB takes it."
  (interactive)
  (opencode-lsp--suggest (opencode-lsp--server) 1))

;;;; Commands

(defun opencode-lsp--place (whole)
  "Return the region, or else point, with what Flymake reports on its lines.
If WHOLE, point counts for nothing."
  (let ((beg (if (use-region-p) (region-beginning) (point)))
        (end (if (use-region-p) (region-end) (point))))
    `( :uri ,(opencode-lsp--uri)
       ,@(when (or (use-region-p) (not whole))
           `( :range ,(opencode-lsp--range beg end)
              :diagnostics
              ,(vconcat (mapcar (lambda (it)
                                  (list :range (opencode-lsp--range (flymake-diagnostic-beg it) (flymake-diagnostic-end it))
                                        :message (flymake-diagnostic-text it)))
                                (flymake-diagnostics (save-excursion (goto-char beg) (pos-bol))
                                                     (save-excursion (goto-char end) (pos-eol))))))))))

(defun opencode-lsp--commands ()
  "Return the names of the server's commands."
  (append '("keep-latest" "revert-latest")
          (mapcar (lambda (id) (string-remove-prefix "opencode-lsp." id))
                  (map-nested-elt (eglot--capabilities (opencode-lsp--server)) '(:executeCommandProvider :commands)))))

(defun opencode-lsp--execute (server command argument)
  "Have SERVER run COMMAND with ARGUMENT, a plist or nil."
  (jsonrpc-async-request server :workspace/executeCommand
                         (list :command (concat "opencode-lsp." command) :arguments (if argument (vector argument) []))
                         :error-fn (lambda (err) (message "OpenCode: %s" (plist-get err :message)))))

;;;###autoload
(defun opencode-lsp (command &optional instruction)
  "Run COMMAND, such as \"explain\", on the region or the definition at point.
With a prefix argument, read an INSTRUCTION too.  A command that needs one asks."
  (interactive (list (completing-read "OpenCode: " (opencode-lsp--commands) nil t nil nil "more")
                     (and current-prefix-arg (read-string "Instruction: "))))
  (when (and (member command '("keep" "revert")) (not buffer-file-name))
    (user-error "There is no change here; %s-latest takes all of the latest task's" command))
  (let* ((server (opencode-lsp--server))
         (latest (string-suffix-p "-latest" command))
         (argument (append (and buffer-file-name (not latest) (opencode-lsp--place (equal command "review")))
                           (and opencode-lsp--conversation (equal command "chat") (list :id opencode-lsp--conversation))
                           (and instruction (list :instruction instruction)))))
    (deactivate-mark)
    (opencode-lsp--sync)
    (opencode-lsp--execute server (string-remove-suffix "-latest" command) argument)))

(provide 'opencode-lsp)
;;; opencode-lsp.el ends here
