${greeting} from ${region}
