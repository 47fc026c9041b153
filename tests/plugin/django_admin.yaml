target: {fixture: live_server}
fixtures: [editors]
safety: {allow_hosts: [localhost]}
auth: {users_csv: editors.csv}
journey:
  think_time: {min_ms: 20, max_ms: 60}
  steps:
    - name: sign-in page
      path: /admin/login/
      extract: {csrf: {regex: 'name="csrfmiddlewaretoken" value="([^"]+)"'}}
    - name: sign in
      path: /admin/login/?next=/admin/
      form: {csrfmiddlewaretoken: "{csrf}", username: "{username}", password: "{password}"}
      check: {text: Site administration}
    - name: empty form
      path: /admin/auth/group/add/
      extract: {csrf: {regex: 'name="csrfmiddlewaretoken" value="([^"]+)"'}}
    - name: save
      path: /admin/auth/group/add/
      form: {csrfmiddlewaretoken: "{csrf}", name: "group {tag}"}
      check: {text: was added successfully}
checks:
  editing: {shape: journey, rate: 4, duration: 3s}
