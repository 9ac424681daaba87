package dev.cordon.sandbox;

import dev.cordon.sandbox.AuditEvent.Type;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Events of every type, with the details that providers give them. */
final class SampleEvents {
  static final Instant TIME = Instant.parse("2026-03-04T05:06:07.123456789Z");
  static final Identity IDENTITY = new Identity("analyst", "acme", "ada", Map.of("team", "risk"));

  private static final String SESSION =
      """
      SESSION_OPENED|backend=gvisor|allow=[api.example.com]|limits=memory 1GiB
      SESSION_EXTENDED|expiresAt=2026-03-04T06:00:00Z
      CREDENTIAL_GRANTED|credential=TOKEN|scope=[GET api.example.com/v1]|ttl=5m|renewing=true
      FILE_CALL|operation=write|path=/workspace/caf\u00e9 \ud83d\ude00.csv
      FILE_CALL|operation=read|path=/workspace/a
      FILE_CALL|operation=stat|path=/workspace/a
      FILE_CALL|operation=createFolder|path=/workspace/out
      FILE_CALL|operation=move|path=/workspace/a|to=/workspace/b
      FILE_CALL|operation=delete|path=/workspace/b
      COMMAND_STARTED|call=1|command=sh run.sh|length=9|cwd=/workspace
      PROCESS_STARTED|how=fork|pid=8|uid=1000|parentPid=7
      PROCESS_STARTED|how=exec|pid=8|uid=1000|parentPid=7|executable=/bin/curl|command=curl|cwd=/
      PROCESS_STARTED|how=exec|pid=9|uid=1000|unreadable=true
      FILE_OPENED|pid=8|uid=1000|path=/etc/passwd|flags=O_WRONLY|error=EROFS
      FILE_OPENED|pid=8|uid=1000|path=/tmp/\033[2J\ud800\ufffd|flags=O_WRONLY
      DNS_QUESTION|decision=allowed|host=api.example.com|type=A
      DNS_QUESTION|decision=denied|host=leak.test|reason=NOT_ALLOWED|message=Not listed.|type=TXT
      CONNECTION_ATTEMPTED|pid=8|uid=1000|address=192.0.2.7|port=22|decision=denied|reason=NOT_ALLOWED
      CONNECTION_ATTEMPTED|pid=8|address=::1|port=80|decision=local|error=ECONNREFUSED
      CONNECTION_ATTEMPTED|pid=8|address=127.1.0.1|port=443|host=api.example.com|decision=relayed|error=EINPROGRESS
      CONNECTION|decision=allowed|host=api.example.com|port=443
      REQUEST|decision=allowed|host=api.example.com|port=443|method=GET|path=/v1
      CREDENTIAL_USED|credential=TOKEN|request=GET api.example.com/v1
      REQUEST|decision=closed|host=api.example.com|port=443|method=GET|path=/v1|status=200|bytesSent=70|bytesReceived=900
      REQUEST|decision=denied|host=api.example.com|port=443|method=PROPFIND|path=/|reason=NOT_ALLOWED
      CONNECTION|decision=closed|host=api.example.com|port=443|bytesSent=70|bytesReceived=900
      CONNECTION|decision=denied|host=192.0.2.9|port=443|cut=true
      DNS_QUESTION|decision=deferred|host=new.test|type=A
      APPROVAL|decision=allowed|host=new.test|port=443|answer=session|rule=new.test|durationMillis=900
      APPROVAL|decision=denied|host=new.test|port=80|method=GET|path=/a|answer=timeout|durationMillis=45000
      FORWARD_OPENED|port=8000|localPort=40001
      FORWARDED_CONNECTION|port=8000|localPort=40001|clientPort=50002|decision=allowed
      FORWARDED_CONNECTION|port=8000|localPort=40001|clientPort=50003|decision=denied|reason=LIMIT|refusedSoFar=1
      FORWARDED_CONNECTION|port=8000|localPort=40001|clientPort=50002|decision=closed|bytesSent=900|bytesReceived=70|error=ECONNRESET
      FORWARD_CLOSED|port=8000|localPort=40001
      COMMAND_ENDED|call=1|ending=EXITED|exitCode=3|durationMillis=40
      CODE_STARTED|call=2|language=PYTHON|context=default|code=print(1)|length=8
      FUNCTION_CALL|decision=allowed|function=find_order|functionCall=1|arguments={"id":7}|length=8
      FUNCTION_CALL|decision=closed|function=find_order|functionCall=1|error=failed|message=No.
      FUNCTION_CALL|decision=denied|function=refund|functionCall=2|reason=unavailable|message=No.
      DESKTOP_ACTION|action=click|at=640,400|button=LEFT|count=2|keys=Shift_L
      CODE_ENDED|call=2|ending=COMPLETED|stateLost=false|durationMillis=5
      MOUNT_CHANGED|operation=link|path=/repo/latest|source=/srv/repo
      MOUNT_SYNCED|path=/repo|source=/srv/repo|changed=2|leftOut=1|message=Not brought back.
      EVENTS_DROPPED|count=3
      SESSION_PAUSED
      SNAPSHOT_SAVED|path=/srv/prepared.snapshot|expiresAt=2026-03-04T06:00:00Z
      SESSION_RESUMED
      WORKSPACE_OPENED|workspace=chat-17 ttl=720h maxSize=10GiB keepVariables=false|kept=FILES|version=3
      WORKSPACE_SAVED|workspace=chat-17|version=4|changed=2|leftOut=0|size=900|stored=1400|kept=FILES
      WORKSPACE_MANAGED|operation=delete|workspace=chat-17
      POLICY_CHANGED|allow=[]
      CHANGE_REFUSED|code=EXCEEDS_CEILING|message=Too much.
      CREDENTIAL_RENEWED|credential=TOKEN
      CREDENTIAL_EXPIRED|credential=TOKEN
      CREDENTIAL_REVOKED|credential=TOKEN
      QUOTA_WARNING|quota=10 sessions|used=0.8
      LIMIT_HIT|limit=MEMORY
      SESSION_ENDED|reason=LIMIT|explanation=Out of memory.|clean=true
      HALT_SET|selector=tenant=acme|askedBy=ops@host.test|message=A leak.
      HALT_RELEASED|selector=tenant=acme|askedBy=ops@host.test
      DESTROY_REQUESTED|selector=all sessions|askedBy=ops@host.test
      LISTING_REQUESTED|selector=all sessions|askedBy=ops@host.test
      OPEN_REFUSED|code=HALTED|message=The kill switch is on.
      """;

  private SampleEvents() {}

  static List<AuditEvent> all() {
    Map<String, AuditEvent> latest = new HashMap<>();
    return SESSION
        .lines()
        .map(
            row ->
                latest.compute(
                    row.startsWith("OPEN_") ? "sbx-2" : "sbx-1", (id, last) -> next(id, last, row)))
        .toList();
  }

  /** Takes a type and its details, as in {@code LIMIT_HIT|limit=MEMORY}. */
  static AuditEvent event(String row) {
    return next("sbx-1", null, row);
  }

  private static AuditEvent next(String id, @Nullable AuditEvent last, String row) {
    List<String> cells = List.of(row.split("\\|"));
    Map<String, String> details = new LinkedHashMap<>();
    for (String cell : cells.subList(1, cells.size())) {
      details.put(cell.substring(0, cell.indexOf('=')), cell.substring(cell.indexOf('=') + 1));
    }
    Type type = Type.valueOf(cells.get(0));
    return last == null
        ? AuditEvent.of(type, id, IDENTITY, 1, TIME, details)
        : last.followedBy(type, TIME, details);
  }
}
