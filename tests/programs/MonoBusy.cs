// A program that never rests: threads allocate, start and end, and domains come and go.
//
// Arguments: how many nodes to keep, then any of "allocate", "threads" and "domains". Input: "load NAME"
// and "unload" for a domain of its own, "collect", "exit", "throw", or anything else for its resident bytes.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Threading;

namespace Busy
{
    class Marker { public Marker Next; }
    class Payload { public object Previous; public byte[] Bytes; }

    // Keeps instances of a class that exists only in its domain, and is named after it.
    public class Plugin : MarshalByRefObject
    {
        static readonly List<object> kept = new List<object>();

        public override object InitializeLifetimeService() => null;

        public void Fill(string name)
        {
            var assembly = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName(name), AssemblyBuilderAccess.Run);
            Type type = assembly.DefineDynamicModule(name).DefineType("Plugins." + name, TypeAttributes.Public).CreateType();
            for (int i = 0; i < 10; i++)
                kept.Add(Activator.CreateInstance(type));
        }
    }

    static class Program
    {
        static volatile bool isEnding;
        public static Marker Markers;

        static AppDomain Load(string name)
        {
            AppDomain domain = AppDomain.CreateDomain(name);
            ((Plugin)domain.CreateInstanceAndUnwrap(typeof(Plugin).Assembly.FullName, typeof(Plugin).FullName)).Fill(name);
            return domain;
        }

        static void Repeat(Action<int> work)
        {
            new Thread(() =>
            {
                for (int round = 0; !isEnding; round++)
                {
                    work(round);
                    Thread.Sleep(2);
                }
            }).Start();
        }

        static void Allocate(object[] recent, int round)
        {
            for (int i = 0; i < 1000; i++)
                recent[(round * 1000 + i) % recent.Length] = new Payload { Previous = Markers, Bytes = new byte[i % 500 == 0 ? 20000 : i % 200] };
        }

        static void Main(string[] args)
        {
            for (int i = int.Parse(args[0]); i > 0; i--)
                Markers = new Marker { Next = Markers };
            for (int i = 0; i < 3 && args.Contains("allocate"); i++)
            {
                var recent = new object[10000];
                Repeat(round => Allocate(recent, round));
            }
            if (args.Contains("threads"))
                Repeat(_ => { var thread = new Thread(() => new Payload()); thread.Start(); thread.Join(); });
            if (args.Contains("domains"))
                Repeat(round => { AppDomain.Unload(Load("Passing" + round)); Thread.Sleep(20); });

            var domains = new Stack<AppDomain>();
            Console.WriteLine("ready");
            for (string line; (line = Console.ReadLine()) != null;)
            {
                if (line.StartsWith("load "))
                    domains.Push(Load(line.Substring(5)));
                else if (line == "unload")
                    AppDomain.Unload(domains.Pop());
                else if (line == "collect")
                    GC.Collect(0);
                else if (line == "exit")
                    Environment.Exit(7);
                else if (line == "throw")
                    throw new InvalidOperationException();
                Console.WriteLine(long.Parse(File.ReadAllText("/proc/self/statm").Split(' ')[1]) * Environment.SystemPageSize);
            }
            isEnding = true;
        }
    }
}
