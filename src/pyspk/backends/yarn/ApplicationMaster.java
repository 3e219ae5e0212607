import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.*;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.client.util.YarnClientUtils;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;

/**
 * Speaks to YARN for the Python process that started it, which makes every decision.
 *
 * <p>An order or a report is a line of URL-encoded words. It ends with its standard input.
 */
public class ApplicationMaster {
  private static final long BUSY_MILLIS = 50, IDLE_MILLIS = 1000, LENDER_MILLIS = 5000, TOKEN_MILLIS = 3600_000;
  private static final int LENDER_MEBIBYTES = 384;
  private static final String LENT_TOKEN = "master.token";
  private static final List<YarnApplicationState> ENDED =
      Arrays.asList(YarnApplicationState.FINISHED, YarnApplicationState.FAILED, YarnApplicationState.KILLED);

  private final PrintStream reports;
  private final YarnConfiguration conf = new YarnConfiguration();
  private final Map<String, LocalResource> resources = new HashMap<>();
  private final Map<String, String> environment = new HashMap<>();
  private final List<Path> secured = new ArrayList<>();
  private final Deque<AMRMClient.ContainerRequest> requests = new ArrayDeque<>();
  private final Set<String> running = ConcurrentHashMap.newKeySet();
  private final ExecutorService launches = Executors.newFixedThreadPool(16);
  private YarnClient yarn;
  private ApplicationSubmissionContext submission;
  private AMRMClient<AMRMClient.ContainerRequest> scheduler;
  private NMClient nodes;
  private Path staging;
  private boolean ownsStaging, isWatching;
  private Credentials tokens;
  private long tokensMade, nextBeat = Long.MIN_VALUE;
  private Resource size;
  private String command;
  private int wanted, beatsInVain;

  private ApplicationMaster(PrintStream reports) {
    this.reports = reports;
  }

  public static void main(String[] arguments) throws Exception {
    if (arguments.length > 0) {
      lendToken(new Path(arguments[0]));
      return;
    }
    ApplicationMaster master = new ApplicationMaster(System.out);
    System.setOut(System.err);
    try {
      master.serve();
    } catch (Exception error) {
      master.report("failed", error.toString().split("\n\tat ")[0]);
      master.finish(FinalApplicationStatus.FAILED, error.toString());
    }
    System.exit(0);
  }

  private void serve() throws Exception {
    BlockingQueue<String> orders = new LinkedBlockingQueue<>();
    new Thread(() -> {
      new BufferedReader(new InputStreamReader(System.in)).lines().forEach(orders::add);
      orders.add("finish FAILED The+driver+has+died.");
    }).start();
    while (true) {
      String line = orders.poll(BUSY_MILLIS, TimeUnit.MILLISECONDS);
      if (line != null) {
        List<String> words = new ArrayList<>();
        for (String word : line.split(" ", -1)) words.add(URLDecoder.decode(word, "UTF-8"));
        if (!carryOut(words.remove(0), words)) return;
      } else if (scheduler != null && (wanted != running.size() || System.nanoTime() > nextBeat)) {
        beat();
      } else if (isWatching && System.nanoTime() > nextBeat && !watch()) {
        return;
      }
    }
  }

  /** Returns whether to go on. */
  private boolean carryOut(String order, List<String> words) throws Exception {
    switch (order) {
      case "set": conf.set(words.get(0), words.get(1)); break;
      case "login":
        UserGroupInformation.setConfiguration(conf);
        Credentials given = UserGroupInformation.getCurrentUser().getCredentials();
        UserGroupInformation.loginUserFromKeytab(words.get(0), words.get(1));
        given.getAllTokens().stream().filter(ApplicationMaster::isMasters)
            .forEach(UserGroupInformation.getCurrentUser()::addToken);
        break;
      case "secure": secured.add(new Path(words.get(0))); break;
      case "create": create(words.get(0)); break;
      case "stage": stage(words.get(0), LocalResourceType.valueOf(words.get(1)), new Path(words.get(2))); break;
      case "export": environment.put(words.get(0), words.get(1)); break;
      case "run":
        size = Resource.newInstance(Integer.parseInt(words.get(0)), Integer.parseInt(words.get(1)));
        command = words.get(2);
        break;
      case "submit": submit(words.get(0), words.get(1), words.get(2), words.subList(3, words.size())); break;
      case "resume": staging = new Path(words.get(0)); register(); break;
      case "want": wanted = Integer.parseInt(words.get(0)); nextBeat = Long.MIN_VALUE; break;
      case "release":
        if (running.remove(words.get(0))) scheduler.releaseAssignedContainer(ContainerId.fromString(words.get(0)));
        wanted = Integer.parseInt(words.get(1));
        break;
      case "echo": report("echo", words.get(0)); break;
      case "finish": finish(FinalApplicationStatus.valueOf(words.get(0)), words.get(1)); return false;
      default: throw new IllegalArgumentException("This master was built for another release of pyspk: " + order);
    }
    return true;
  }

  private synchronized void report(Object... words) throws IOException {
    List<String> encoded = new ArrayList<>();
    for (Object word : words) encoded.add(URLEncoder.encode(String.valueOf(word), "UTF-8"));
    reports.println(String.join(" ", encoded));
    reports.flush();
  }

  // The application

  private void create(String home) throws Exception {
    UserGroupInformation.setConfiguration(conf);
    yarn = YarnClient.createYarnClient();
    yarn.init(conf);
    yarn.start();
    submission = yarn.createApplication().getApplicationSubmissionContext();
    Path parent = home.isEmpty() ? FileSystem.get(conf).getHomeDirectory() : new Path(home);
    FileSystem files = parent.getFileSystem(conf);
    staging = files.makeQualified(new Path(parent, ".sparkStaging/" + submission.getApplicationId()));
    ownsStaging = true;
    FileSystem.mkdirs(files, staging, new FsPermission("700"));
    report("created", submission.getApplicationId(), staging, nodesClassPath());
  }

  private String nodesClassPath() {
    return String.join("<CPS>", conf.getTrimmedStrings(YarnConfiguration.YARN_APPLICATION_CLASSPATH,
        YarnConfiguration.DEFAULT_YARN_CROSS_PLATFORM_APPLICATION_CLASSPATH));
  }

  /** A file that lies elsewhere than on the staging folder's file system, or on this machine, is copied there. */
  private void stage(String name, LocalResourceType type, Path source) throws IOException {
    FileSystem from = source.getFileSystem(conf), to = staging.getFileSystem(conf);
    Path place = from.makeQualified(source);
    if (!place.toString().startsWith(staging + "/") && (from.getScheme().equals("file") || !from.getUri().equals(to.getUri()))) {
      place = new Path(staging, UUID.randomUUID() + "/" + source.getName());
      FileUtil.copy(from, source, to, place, false, conf);
    }
    FileStatus status = to.getFileStatus(place);
    resources.put(name, LocalResource.newInstance(
        URL.fromPath(place), type, LocalResourceVisibility.APPLICATION, status.getLen(), status.getModificationTime()));
    report("staged", name, place);
  }

  /** With no command this process is the application's master. */
  private void submit(String name, String queue, String attempts, List<String> tags) throws Exception {
    submission.setApplicationName(name);
    submission.setApplicationType("SPARK");
    submission.setQueue(queue);
    submission.setApplicationTags(new HashSet<>(tags));
    submission.setMaxAppAttempts(command == null ? 1 : Integer.parseInt(attempts));
    submission.setResource(size);
    submission.setAMContainerSpec(launchContext());
    if (command == null && UserGroupInformation.isSecurityEnabled()) askForLender();
    else submission.setUnmanagedAM(command == null);
    ApplicationId id = yarn.submitApplication(submission);
    report("submitted", id);
    if (command != null) {
      ownsStaging = false;
      isWatching = true;
      return;
    }
    while (!takeToken(id)) {
      ApplicationReport state = yarn.getApplicationReport(id);
      if (ENDED.contains(state.getYarnApplicationState())) throw new IOException(state.getDiagnostics());
      Thread.sleep(BUSY_MILLIS);
    }
    register();
  }

  /** Returns whether YARN has let this process speak as the master yet. */
  private boolean takeToken(ApplicationId id) throws Exception {
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    if (submission.getUnmanagedAM()) {
      Token<?> token = yarn.getAMRMToken(id);
      return token != null && user.addToken(token);
    }
    Path lent = new Path(staging, LENT_TOKEN);
    if (!lent.getFileSystem(conf).exists(lent)) return false;
    Credentials.readTokenStorageFile(lent, conf).getAllTokens().forEach(user::addToken);
    return true;
  }

  /** Under Kerberos YARN gives a master's token only to a container, so a small one is started to pass it on. */
  private void askForLender() throws Exception {
    Path jar = new Path(ApplicationMaster.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    stage("master.jar", LocalResourceType.FILE, jar);
    ContainerLaunchContext context = submission.getAMContainerSpec();
    context.setLocalResources(Collections.singletonMap("master.jar", resources.remove("master.jar")));
    Map<String, String> variables = new HashMap<>();
    variables.put("CLASSPATH", "master.jar<CPS>" + nodesClassPath());
    variables.put("STAGING", staging.toString());
    context.setEnvironment(variables);
    context.setCommands(Collections.singletonList(
        "exec {{JAVA_HOME}}/bin/java -Xmx128m -XX:TieredStopAtLevel=1 ApplicationMaster '$STAGING' 2><LOG_DIR>/stderr"));
    submission.setResource(Resource.newInstance(LENDER_MEBIBYTES, 1));
  }

  /** Runs in that container, which has to outlive the application. */
  private static void lendToken(Path staging) throws Exception {
    YarnConfiguration conf = new YarnConfiguration();
    Credentials lent = new Credentials();
    UserGroupInformation.getCurrentUser().getCredentials().getAllTokens().stream()
        .filter(ApplicationMaster::isMasters)
        .forEach(token -> lent.addToken(token.getService(), token));
    FileSystem files = staging.getFileSystem(conf);
    lent.writeTokenStorageFile(new Path(staging, "draft"), conf);
    files.rename(new Path(staging, "draft"), new Path(staging, LENT_TOKEN));
    for (boolean isNeeded = true; isNeeded; Thread.sleep(LENDER_MILLIS)) {
      try {
        isNeeded = files.exists(staging);
      } catch (IOException error) {  // YARN ends it when the master falls silent
        System.err.println(error.getMessage());
      }
    }
  }

  private static boolean isMasters(Token<?> token) {
    return token.getKind().equals(AMRMTokenIdentifier.KIND_NAME);
  }

  /** Returns whether the application goes on. */
  private boolean watch() throws Exception {
    ApplicationReport state = yarn.getApplicationReport(submission.getApplicationId());
    nextBeat = System.nanoTime() + IDLE_MILLIS * 1000_000;
    ownsStaging = ENDED.contains(state.getYarnApplicationState());
    if (ownsStaging) removeStaging();
    report("state", state.getYarnApplicationState(), state.getFinalApplicationStatus(), state.getDiagnostics());
    return !ownsStaging;
  }

  private void register() throws Exception {
    UserGroupInformation.setConfiguration(conf);
    AMRMClient<AMRMClient.ContainerRequest> client = AMRMClient.createAMRMClient();
    client.init(conf);
    client.start();
    Resource most = client.registerApplicationMaster("", -1, "").getMaximumResourceCapability();
    scheduler = client;
    ownsStaging = true;
    nodes = NMClient.createNMClient();
    nodes.init(conf);
    nodes.start();
    report("registered", most.getMemorySize(), most.getVirtualCores());
  }

  private void finish(FinalApplicationStatus status, String why) throws Exception {
    try {
      removeStaging();
    } finally {
      try {
        if (scheduler != null) scheduler.unregisterApplicationMaster(status, why, "");
        else if (submission != null && !isWatching) yarn.killApplication(submission.getApplicationId());
      } catch (Exception error) {
        System.err.println("YARN was not told of the application's end: " + error.getMessage());
      }
    }
  }

  private void removeStaging() {
    try {
      if (ownsStaging) staging.getFileSystem(conf).delete(staging, true);
    } catch (IOException error) {
      System.err.println("The folder " + staging + " is left: " + error.getMessage());
    }
  }

  // Its containers

  private void beat() throws Exception {
    while (running.size() + requests.size() < wanted) {
      requests.add(new AMRMClient.ContainerRequest(size, null, null, Priority.newInstance(1)));
      scheduler.addContainerRequest(requests.getLast());
    }
    while (!requests.isEmpty() && running.size() + requests.size() > wanted) scheduler.removeContainerRequest(requests.remove());
    AllocateResponse answer = scheduler.allocate(0.1f);
    nextBeat = System.nanoTime() + IDLE_MILLIS * 1000_000;
    for (Container container : answer.getAllocatedContainers()) {
      if (requests.isEmpty()) {
        scheduler.releaseAssignedContainer(container.getId());
      } else {
        scheduler.removeContainerRequest(requests.remove());
        launch(container);
      }
    }
    for (ContainerStatus ended : answer.getCompletedContainersStatuses()) {
      if (running.remove(ended.getContainerId().toString())) {
        report("ended", ended.getContainerId(), ended.getExitStatus(), ended.getDiagnostics());
      }
    }
    if (!requests.isEmpty()) Thread.sleep(Math.min(IDLE_MILLIS, BUSY_MILLIS * ++beatsInVain / 20));
    else beatsInVain = 0;
  }

  private void launch(Container container) throws IOException {
    ContainerLaunchContext context = launchContext();
    running.add(container.getId().toString());
    launches.submit(() -> {
      try {
        nodes.startContainer(container, context);
      } catch (Exception error) {
        running.remove(container.getId().toString());
        scheduler.releaseAssignedContainer(container.getId());
        report("ended", container.getId(), ContainerExitStatus.INVALID, error.toString());
      }
      return null;
    });
  }

  private ContainerLaunchContext launchContext() throws IOException {
    DataOutputBuffer written = new DataOutputBuffer();
    delegationTokens().writeTokenStorageToStream(written);
    return ContainerLaunchContext.newInstance(new HashMap<>(resources), new HashMap<>(environment),
        command == null ? null : Collections.singletonList(command), null,
        ByteBuffer.wrap(written.getData(), 0, written.getLength()), null);
  }

  /** YARN renews those of the submission. A keytab brings new ones for containers that start later. */
  private Credentials delegationTokens() throws IOException {
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    if (tokens == null || (user.isFromKeytab() && System.currentTimeMillis() - tokensMade > TOKEN_MILLIS)) {
      user.checkTGTAndReloginFromKeytab();
      tokens = new Credentials();
      tokensMade = System.currentTimeMillis();
      if (!user.isFromKeytab()) {
        user.getCredentials().getAllTokens().stream()
            .filter(token -> !isMasters(token))
            .forEach(token -> tokens.addToken(token.getService(), token));
      }
      if (UserGroupInformation.isSecurityEnabled() && user.hasKerberosCredentials()) {
        List<Path> places = new ArrayList<>(secured);
        places.addAll(Arrays.asList(staging, new Path(FileSystem.getDefaultUri(conf).toString() + "/")));
        for (Path place : places) place.getFileSystem(conf).addDelegationTokens(YarnClientUtils.getRmPrincipal(conf), tokens);
      }
    }
    return tokens;
  }
}
